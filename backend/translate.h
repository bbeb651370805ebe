// What the files that build LLVM IR share.
#ifndef TILEC_BACKEND_TRANSLATE_H
#define TILEC_BACKEND_TRANSLATE_H

#include "lower/lower.h"

#include <llvm-c/Core.h>

typedef struct Translator {
    Context *context;
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef function, shared;
    const Launch *launch;
    Location noted;       // the last source line that the text names
    LLVMValueRef *values; // by id
} Translator;

// Adds an entry point for each launch to the module.
void translate_module(Translator *translator, const Lowered *lowered);

LLVMTypeRef llvm_type(const Translator *translator, Element element);
LLVMValueRef llvm_operand(const Translator *translator, const Op *op, int index);
// Calls an intrinsic by its whole name, mangled types included.
LLVMValueRef call_intrinsic(const Translator *translator, const char *name, LLVMTypeRef result_type,
                            LLVMValueRef *arguments, int count);
LLVMValueRef translate_scalar(const Translator *translator, const Op *op); // elementwise or packing

#endif
