// Thread-level arithmetic as LLVM instructions.
#include "backend/translate.h"
#include "ir/facts.h"

#include <string.h>

LLVMTypeRef llvm_type(const Translator *translator, Element element) {
    switch (element) {
    case TYPE_BOOL: return LLVMInt1TypeInContext(translator->llvm);
    case TYPE_F16: return LLVMHalfTypeInContext(translator->llvm);
    case TYPE_BF16: return LLVMBFloatTypeInContext(translator->llvm);
    case TYPE_F32: return LLVMFloatTypeInContext(translator->llvm);
    case TYPE_F64: return LLVMDoubleTypeInContext(translator->llvm);
    default: return LLVMIntTypeInContext(translator->llvm, 8 * (unsigned)element_bytes(element));
    }
}

LLVMValueRef llvm_operand(const Translator *translator, const Op *op, int index) {
    return translator->values[operand(op, index)->id];
}

LLVMValueRef call_intrinsic(const Translator *translator, const char *name, LLVMTypeRef result_type,
                            LLVMValueRef *arguments, int count) {
    LLVMValueRef callee = LLVMGetNamedFunction(translator->module, name);
    if (!callee) {
        LLVMTypeRef types[3];
        for (int i = 0; i < count; i++)
            types[i] = LLVMTypeOf(arguments[i]);
        callee = LLVMAddFunction(translator->module, name,
                                 LLVMFunctionType(result_type, types, (unsigned)count, false));
    }
    return LLVMBuildCall2(translator->builder, LLVMGlobalGetValueType(callee), callee, arguments,
                          (unsigned)count, "");
}

// How each class of element does an operation: by an instruction, a comparison or an intrinsic.
typedef struct Way {
    LLVMOpcode opcode;
    int predicate;
    const char *intrinsic; // a name that ends in a dot takes the type after it
} Way;

enum { SIGNED, UNSIGNED, FLOAT };
#define INSTRUCTIONS(s, u, f)         \
    {                                 \
        {s, 0, NULL}, {u, 0, NULL}, { \
            f, 0, NULL                \
        }                             \
    }
#define COMPARISONS(s, u, f)                        \
    {                                               \
        {LLVMICmp, s, NULL}, {LLVMICmp, u, NULL}, { \
            LLVMFCmp, f, NULL                       \
        }                                           \
    }
#define INTRINSICS(s, u, f)     \
    {                           \
        {0, 0, s}, {0, 0, u}, { \
            0, 0, f             \
        }                       \
    }
#define FLOAT_INTRINSIC(name) INTRINSICS(NULL, NULL, name)

static const Way ways[OP_KIND_COUNT][3] = {
    [OP_ADD] = INSTRUCTIONS(LLVMAdd, LLVMAdd, LLVMFAdd),
    [OP_SUB] = INSTRUCTIONS(LLVMSub, LLVMSub, LLVMFSub),
    [OP_MUL] = INSTRUCTIONS(LLVMMul, LLVMMul, LLVMFMul),
    [OP_DIV] = INSTRUCTIONS(0, 0, LLVMFDiv),
    [OP_QUOTIENT] = INSTRUCTIONS(LLVMSDiv, LLVMUDiv, 0),
    [OP_AND] = INSTRUCTIONS(LLVMAnd, LLVMAnd, 0),
    [OP_OR] = INSTRUCTIONS(LLVMOr, LLVMOr, 0),
    [OP_XOR] = INSTRUCTIONS(LLVMXor, LLVMXor, 0),
    [OP_SHL] = INSTRUCTIONS(LLVMShl, LLVMShl, 0),
    [OP_SHR] = INSTRUCTIONS(LLVMAShr, LLVMLShr, 0),
    [OP_EQ] = COMPARISONS(LLVMIntEQ, LLVMIntEQ, LLVMRealOEQ),
    [OP_NE] = COMPARISONS(LLVMIntNE, LLVMIntNE, LLVMRealUNE),
    [OP_LT] = COMPARISONS(LLVMIntSLT, LLVMIntULT, LLVMRealOLT),
    [OP_LE] = COMPARISONS(LLVMIntSLE, LLVMIntULE, LLVMRealOLE),
    [OP_MAX] = INTRINSICS("llvm.smax.", "llvm.umax.", "llvm.maximum."),
    [OP_MIN] = INTRINSICS("llvm.smin.", "llvm.umin.", "llvm.minimum."),
    [OP_ABS] = FLOAT_INTRINSIC("llvm.fabs."),
    [OP_FMA] = FLOAT_INTRINSIC("llvm.fma."),
    [OP_FLOOR] = FLOAT_INTRINSIC("llvm.floor."),
    [OP_CEIL] = FLOAT_INTRINSIC("llvm.ceil."),
    [OP_ROUND] = FLOAT_INTRINSIC("llvm.roundeven."),
    [OP_SQRT] = FLOAT_INTRINSIC("llvm.sqrt."),
    [OP_RSQRT] = FLOAT_INTRINSIC("llvm.nvvm.rsqrt.approx.f"),
    [OP_EXP2] = FLOAT_INTRINSIC("llvm.nvvm.ex2.approx.ftz."),
    [OP_ROUGH_LOG2] = FLOAT_INTRINSIC("llvm.nvvm.lg2.approx.f"),
    [OP_ROUGH_RECIPROCAL] = FLOAT_INTRINSIC("llvm.nvvm.rcp.approx.ftz.f"),
};

static const char *mangled(const Translator *translator, const char *name, Element element) {
    if (name[strlen(name) - 1] != '.')
        return name;
    return arena_printf(&translator->context->arena, "%s%c%d", name,
                        element_is_float(element) ? 'f' : 'i', 8 * element_bytes(element));
}

static LLVMValueRef by_table(const Translator *translator, OpKind kind, Element element,
                             LLVMValueRef *operands) {
    const Way *way = &ways[kind][element_is_float(element)    ? FLOAT
                                 : element_is_signed(element) ? SIGNED
                                                              : UNSIGNED];
    LLVMBuilderRef builder = translator->builder;
    if (way->intrinsic)
        return call_intrinsic(translator, mangled(translator, way->intrinsic, element),
                              llvm_type(translator, element), operands,
                              op_infos[kind].operand_count);
    if (way->opcode == LLVMICmp)
        return LLVMBuildICmp(builder, (LLVMIntPredicate)way->predicate, operands[0], operands[1],
                             "");
    if (way->opcode == LLVMFCmp)
        return LLVMBuildFCmp(builder, (LLVMRealPredicate)way->predicate, operands[0], operands[1],
                             "");
    return LLVMBuildBinOp(builder, way->opcode, operands[0], operands[1], "");
}

// LLVM leaves a shift by the width or more undefined.
static LLVMValueRef shift(const Translator *translator, const Op *op, LLVMValueRef *operands) {
    Element element = result(op)->type.element;
    int bits = 8 * element_bytes(element);
    const Value *amount = operand(op, 1);
    if (value_fits(amount, TYPE_U8) && amount->facts.max < bits)
        return by_table(translator, op->kind, operand(op, 0)->facts.min >= 0 ? TYPE_U64 : element,
                        operands);
    LLVMTypeRef type = llvm_type(translator, element);
    LLVMValueRef most = LLVMConstInt(type, (unsigned)bits - 1, false);
    LLVMValueRef is_within = LLVMBuildICmp(translator->builder, LLVMIntULE, operands[1], most, "");
    operands[1] = LLVMBuildSelect(translator->builder, is_within, operands[1], most, "");
    LLVMValueRef shifted = by_table(translator, op->kind, element, operands);
    if (op->kind == OP_SHR && element_is_signed(element))
        return shifted;
    return LLVMBuildSelect(translator->builder, is_within, shifted, LLVMConstNull(type), "");
}

static LLVMValueRef high_product(const Translator *translator, Element element,
                                 const LLVMValueRef *operands) {
    LLVMBuilderRef builder = translator->builder;
    unsigned bits = 8 * (unsigned)element_bytes(element);
    LLVMTypeRef wide = LLVMIntTypeInContext(translator->llvm, 2 * bits);
    LLVMValueRef product = LLVMBuildMul(
        builder, LLVMBuildIntCast2(builder, operands[0], wide, element_is_signed(element), ""),
        LLVMBuildIntCast2(builder, operands[1], wide, element_is_signed(element), ""), "");
    return LLVMBuildTrunc(builder,
                          LLVMBuildLShr(builder, product, LLVMConstInt(wide, bits, false), ""),
                          llvm_type(translator, element), "");
}

static LLVMValueRef convert(const Translator *translator, LLVMValueRef value, Element from,
                            Element to) {
    LLVMBuilderRef builder = translator->builder;
    LLVMTypeRef type = llvm_type(translator, to);
    if (to == TYPE_BOOL)
        return by_table(translator, OP_NE, from,
                        (LLVMValueRef[]){value, LLVMConstNull(LLVMTypeOf(value))});
    if (element_is_float(from) && element_is_float(to))
        return LLVMBuildFPCast(builder, value, type, "");
    if (element_is_float(to))
        return (element_is_signed(from) ? LLVMBuildSIToFP : LLVMBuildUIToFP)(builder, value, type,
                                                                             "");
    if (!element_is_float(from))
        return LLVMBuildIntCast2(builder, value, type, element_is_signed(from), "");
    const char *name =
        mangled(translator, element_is_signed(to) ? "llvm.fptosi.sat." : "llvm.fptoui.sat.", to);
    name = mangled(translator, arena_printf(&translator->context->arena, "%s.", name), from);
    return call_intrinsic(translator, name, type, &value, 1);
}

static LLVMValueRef half_index(const Translator *translator, int half) {
    return LLVMConstInt(llvm_type(translator, TYPE_I32), (unsigned)half, false);
}

// Two floats that are narrowed and packed take one instruction.
static LLVMValueRef pack(const Translator *translator, const Op *op) {
    Element element = operand(op, 0)->type.element;
    bool narrows = element_is_float(element);
    VEC_EACH (half, op->operands)
        narrows = narrows && defined_by(*half, OP_CONVERT) &&
                  operand((*half)->op, 0)->type.element == TYPE_F32;
    LLVMValueRef pair =
        LLVMGetPoison(LLVMVectorType(llvm_type(translator, narrows ? TYPE_F32 : element), 2));
    for (int i = 0; i < 2; i++) {
        LLVMValueRef half = narrows ? llvm_operand(translator, operand(op, i)->op, 0)
                                    : llvm_operand(translator, op, i);
        pair =
            LLVMBuildInsertElement(translator->builder, pair, half, half_index(translator, i), "");
    }
    if (narrows)
        pair = LLVMBuildFPTrunc(translator->builder, pair,
                                LLVMVectorType(llvm_type(translator, element), 2), "");
    return LLVMBuildBitCast(translator->builder, pair, llvm_type(translator, TYPE_I32), "");
}

static LLVMValueRef absolute(const Translator *translator, Element element, LLVMValueRef value) {
    if (element_is_float(element))
        return by_table(translator, OP_ABS, element, &value);
    if (!element_is_signed(element))
        return value;
    return by_table(translator, OP_MAX, element,
                    (LLVMValueRef[]){value, LLVMBuildNeg(translator->builder, value, "")});
}

LLVMValueRef translate_scalar(const Translator *translator, const Op *op) {
    LLVMBuilderRef builder = translator->builder;
    LLVMValueRef operands[3] = {0};
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = llvm_operand(translator, op, i);
    Element from = VEC_LAST(op->operands)->type.element, to = result(op)->type.element;
    switch (op->kind) {
    case OP_ASSUME: return operands[0];
    case OP_SELECT: return LLVMBuildSelect(builder, operands[0], operands[1], operands[2], "");
    case OP_NOT: return LLVMBuildNot(builder, operands[0], "");
    case OP_NEG:
        return (element_is_float(from) ? LLVMBuildFNeg : LLVMBuildNeg)(builder, operands[0], "");
    case OP_ABS: return absolute(translator, from, operands[0]);
    case OP_SHL:
    case OP_SHR: return shift(translator, op, operands);
    case OP_MULHI: return high_product(translator, from, operands);
    case OP_CONVERT: return convert(translator, operands[0], from, to);
    case OP_BITCAST: return LLVMBuildBitCast(builder, operands[0], llvm_type(translator, to), "");
    case OP_PACK: return pack(translator, op);
    case OP_UNPACK:
        operands[0] = LLVMBuildBitCast(builder, operands[0],
                                       LLVMVectorType(llvm_type(translator, to), 2), "");
        return LLVMBuildExtractElement(builder, operands[0], half_index(translator, op->as.half),
                                       "");
    case OP_QUOTIENT:
        return by_table(translator, op->kind,
                        operand(op, 0)->facts.min >= 0 && operand(op, 1)->facts.min >= 0 ? TYPE_U64
                                                                                         : from,
                        operands);
    default: return by_table(translator, op->kind, from, operands);
    }
}
