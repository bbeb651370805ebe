// Thread-level functions, control flow and machine instructions as LLVM IR.
#include "backend/translate.h"

#include "ir/facts.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { SHARED_SPACE = 3, SHARED_ALIGNMENT = 1024, MAP_BYTES = 128 };

static void translate_ops(Translator *translator, const Block *block);

static LLVMBasicBlockRef add_block(const Translator *translator, const char *name) {
    return LLVMCreateBasicBlockInContext(translator->llvm, name);
}

// Blocks join the function as they are entered, which keeps the text in the program's order.
static void enter(const Translator *translator, LLVMBasicBlockRef block) {
    LLVMAppendExistingBasicBlock(translator->function, block);
    LLVMPositionBuilderAtEnd(translator->builder, block);
}

static void add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef from) {
    LLVMAddIncoming(phi, &value, &from, 1);
}

static LLVMValueRef define_phi(const Translator *translator, const Value *value, LLVMValueRef first,
                               LLVMBasicBlockRef from) {
    LLVMValueRef phi = LLVMBuildPhi(translator->builder, LLVMTypeOf(first), "");
    add_incoming(phi, first, from);
    return translator->values[value->id] = phi;
}

static void keep_rolled(const Translator *translator, LLVMValueRef branch) {
    static const char name[] = "llvm.loop.unroll.disable", kind[] = "llvm.loop";
    LLVMMetadataRef text = LLVMMDStringInContext2(translator->llvm, name, sizeof name - 1);
    LLVMMetadataRef parts[] = {LLVMTemporaryMDNode(translator->llvm, NULL, 0),
                               LLVMMDNodeInContext2(translator->llvm, &text, 1)};
    LLVMMetadataRef loop = LLVMMDNodeInContext2(translator->llvm, parts, 2);
    LLVMMetadataReplaceAllUsesWith(parts[0], loop);
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(translator->llvm, kind, sizeof kind - 1),
                    LLVMMetadataAsValue(translator->llvm, loop));
}

static void translate_loop(Translator *translator, const Op *loop) {
    LLVMBuilderRef builder = translator->builder;
    LLVMValueRef start = llvm_operand(translator, loop, LOOP_START),
                 end = llvm_operand(translator, loop, LOOP_END);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(builder);
    LLVMBasicBlockRef body = add_block(translator, "loop"), after = add_block(translator, "after");
    if (loop->as.loop.always_runs)
        LLVMBuildBr(builder, body);
    else
        LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntSLT, start, end, ""), body, after);
    enter(translator, body);
    LLVMValueRef position = define_phi(translator, loop_position(loop), start, before);
    for (int i = 0; i < loop->results.count; i++)
        define_phi(translator, carried_argument(loop, i),
                   llvm_operand(translator, loop, LOOP_CARRIED + i), before);
    translate_ops(translator, loop->regions[0]);
    const Op *yield = loop->regions[0]->last;
    LLVMValueRef step = llvm_operand(translator, loop, LOOP_STEP);
    LLVMValueRef next = LLVMBuildAdd(builder, position, step, "");
    LLVMValueRef repeats = sum_is_exact(operand(loop, LOOP_END), 1, operand(loop, LOOP_STEP))
                               ? LLVMBuildICmp(builder, LLVMIntSLT, next, end, "")
                               : LLVMBuildICmp(builder, LLVMIntULT, step,
                                               LLVMBuildSub(builder, end, position, ""), "");
    if (loop->as.loop.stop != NEVER_STOPS)
        repeats = LLVMBuildAnd(
            builder, repeats,
            LLVMBuildNot(builder, llvm_operand(translator, yield, loop->as.loop.stop), ""), "");
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(builder);
    LLVMValueRef branch = LLVMBuildCondBr(builder, repeats, body, after);
    if (loop->as.loop.stays_rolled)
        keep_rolled(translator, branch);
    add_incoming(position, next, latch);
    enter(translator, after);
    for (int i = 0; i < loop->results.count; i++) {
        LLVMValueRef last = llvm_operand(translator, yield, i);
        add_incoming(translator->values[carried_argument(loop, i)->id], last, latch);
        LLVMValueRef outcome = define_phi(translator, loop->results.items[i], last, latch);
        if (!loop->as.loop.always_runs)
            add_incoming(outcome, llvm_operand(translator, loop, LOOP_CARRIED + i), before);
    }
}

static void translate_if(Translator *translator, const Op *op) {
    LLVMBasicBlockRef blocks[] = {add_block(translator, "then"), add_block(translator, "else")};
    LLVMBasicBlockRef after = add_block(translator, "after");
    LLVMBuildCondBr(translator->builder, llvm_operand(translator, op, 0), blocks[0], blocks[1]);
    for (int i = 0; i < 2; i++) {
        enter(translator, blocks[i]);
        translate_ops(translator, op->regions[i]);
        blocks[i] = LLVMGetInsertBlock(translator->builder);
        LLVMBuildBr(translator->builder, after);
    }
    enter(translator, after);
    for (int i = 0; i < op->results.count; i++)
        add_incoming(define_phi(translator, op->results.items[i],
                                llvm_operand(translator, op->regions[0]->last, i), blocks[0]),
                     llvm_operand(translator, op->regions[1]->last, i), blocks[1]);
}

static char constraint_letter(Element element) {
    if (element == TYPE_BOOL || element == TYPE_F32)
        return element == TYPE_BOOL ? 'b' : 'f';
    return element_bytes(element) == 2 ? 'h' : element_bytes(element) == 4 ? 'r' : 'l';
}

static LLVMAttributeRef known_attribute(const Translator *translator, const char *name,
                                        uint64_t value) {
    return LLVMCreateEnumAttribute(translator->llvm,
                                   LLVMGetEnumAttributeKindForName(name, strlen(name)), value);
}

// A comment names the source line wherever it changes, for people and for the simulator's reports.
static const char *with_source_line(Translator *translator, const Op *op) {
    Location at = op->location;
    if (!at.source || (at.source == translator->noted.source && at.line == translator->noted.line))
        return op->as.ptx;
    translator->noted = at;
    Text text = {.arena = &translator->context->arena};
    const char *slash = strrchr(at.source->path, '/');
    text_printf(&text, "// at ");
    for (const char *name = slash ? slash + 1 : at.source->path; *name; name++)
        text_append(&text, *name >= ' ' && *name <= '~' && !strchr("$\\", *name) ? name : "?", 1);
    text_printf(&text, ":%d\n\t%s", at.line, op->as.ptx);
    return text_string(&text);
}

static void translate_ptx(Translator *translator, const Op *op) {
    Arena *arena = &translator->context->arena;
    int outputs = op->results.count, inputs = op->operands.count;
    LLVMTypeRef *types = ARENA_ARRAY(arena, LLVMTypeRef, outputs + inputs);
    LLVMValueRef *arguments = ARENA_ARRAY(arena, LLVMValueRef, inputs);
    Text constraints = {.arena = arena};
    for (int i = 0; i < outputs + inputs; i++) {
        Element element =
            (i < outputs ? op->results.items[i] : operand(op, i - outputs))->type.element;
        types[i] = llvm_type(translator, element);
        // Its first instruction may write a result before its last reads an operand.
        text_printf(&constraints, "%s%s%c", i ? "," : "",
                    i >= outputs ? ""
                    : inputs     ? "=&"
                                 : "=",
                    constraint_letter(element));
    }
    for (int i = 0; i < inputs; i++)
        arguments[i] = llvm_operand(translator, op, i);
    LLVMTypeRef returned =
        outputs == 0   ? LLVMVoidTypeInContext(translator->llvm)
        : outputs == 1 ? types[0]
                       : LLVMStructTypeInContext(translator->llvm, types, (unsigned)outputs, false);
    LLVMTypeRef signature = LLVMFunctionType(returned, types + outputs, (unsigned)inputs, false);
    const char *text = with_source_line(translator, op);
    LLVMValueRef code =
        LLVMGetInlineAsm(signature, text, strlen(text), text_string(&constraints),
                         constraints.length, true, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call =
        LLVMBuildCall2(translator->builder, signature, code, arguments, (unsigned)inputs, "");
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             known_attribute(translator, "convergent", 0));
    for (int i = 0; i < outputs; i++)
        translator->values[op->results.items[i]->id] =
            outputs == 1 ? call : LLVMBuildExtractValue(translator->builder, call, (unsigned)i, "");
}

static LLVMValueRef translate_value(const Translator *translator, const Op *op) {
    Element element = result(op)->type.element;
    LLVMTypeRef type = llvm_type(translator, element);
    switch (op->kind) {
    case OP_CONSTANT:
        return element_is_float(element)
                   ? LLVMConstReal(type, op->as.constant.real)
                   : LLVMConstInt(type, scalar_to_bits(op->as.constant, element), false);
    case OP_SHARED_BASE: return LLVMConstPtrToInt(translator->shared, type);
    case OP_SPECIAL:
        return call_intrinsic(
            translator,
            arena_printf(&translator->context->arena, "llvm.nvvm.read.ptx.sreg.%s", op->as.special),
            type, NULL, 0);
    case OP_PARAMETER: {
        LLVMValueRef parameter = LLVMGetParam(translator->function, (unsigned)op->as.parameter);
        bool is_map =
            translator->launch->parameters.items[op->as.parameter].passing == PASS_TENSOR_MAP;
        return is_map ? LLVMBuildPtrToInt(translator->builder, parameter, type, "") : parameter;
    }
    default: return translate_scalar(translator, op);
    }
}

static void translate_ops(Translator *translator, const Block *block) {
    EACH_OP (op, block) {
        if (op->kind == OP_FOR)
            translate_loop(translator, op);
        else if (op->kind == OP_IF)
            translate_if(translator, op);
        else if (op->kind == OP_PTX)
            translate_ptx(translator, op);
        else if (op->kind != OP_YIELD)
            translator->values[result(op)->id] = translate_value(translator, op);
    }
}

static void add_text_attribute(const Translator *translator, unsigned index, const char *name,
                               const char *value) {
    LLVMAddAttributeAtIndex(translator->function, index,
                            LLVMCreateStringAttribute(translator->llvm, name,
                                                      (unsigned)strlen(name), value,
                                                      (unsigned)strlen(value)));
}

static void add_directive(const Translator *translator, const char *name, int value) {
    add_text_attribute(translator, (unsigned)LLVMAttributeFunctionIndex, name,
                       arena_printf(&translator->context->arena, "%d", value));
}

static void pass_map_by_value(const Translator *translator, unsigned index) {
    static const char byval[] = "byval";
    LLVMTypeRef bytes = LLVMArrayType2(llvm_type(translator, TYPE_U8), MAP_BYTES);
    LLVMAddAttributeAtIndex(
        translator->function, index,
        LLVMCreateTypeAttribute(translator->llvm,
                                LLVMGetEnumAttributeKindForName(byval, sizeof byval - 1), bytes));
    LLVMAddAttributeAtIndex(translator->function, index,
                            known_attribute(translator, "align", MAP_BYTES / 2));
    add_text_attribute(translator, index, "nvvm.grid_constant", "");
}

static void declare_entry(Translator *translator, const Launch *launch) {
    int count = launch->parameters.count;
    LLVMTypeRef *types = ARENA_ARRAY(&translator->context->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) {
        const LaunchParameter *parameter = &launch->parameters.items[i];
        types[i] = parameter->passing == PASS_TENSOR_MAP
                       ? LLVMPointerTypeInContext(translator->llvm, 0)
                       : llvm_type(translator,
                                   parameter->value ? parameter->value->type.element : TYPE_I64);
    }
    translator->launch = launch;
    translator->function = LLVMAddFunction(
        translator->module, launch->name,
        LLVMFunctionType(LLVMVoidTypeInContext(translator->llvm), types, (unsigned)count, false));
    LLVMSetFunctionCallConv(translator->function, LLVMPTXKernelCallConv);
    for (int i = 0; i < count; i++)
        if (launch->parameters.items[i].passing == PASS_TENSOR_MAP)
            pass_map_by_value(translator, (unsigned)i + 1);
    add_directive(translator, "nvvm.reqntid", launch->threads);
    add_directive(translator, "nvvm.minctasm", launch->blocks_per_processor);
    if (launch->cluster > 1)
        add_directive(translator, "nvvm.cluster_dim", launch->cluster);
}

void translate_module(Translator *translator, const Lowered *lowered) {
    Context *context = translator->context;
    translator->values = ARENA_ARRAY(&context->arena, LLVMValueRef, context->value_count);
    // No kernel can have this name.
    translator->shared = LLVMAddGlobalInAddressSpace(
        translator->module, LLVMArrayType2(llvm_type(translator, TYPE_U8), 0), "tilec$shared",
        SHARED_SPACE);
    LLVMSetAlignment(translator->shared, SHARED_ALIGNMENT);
    VEC_EACH (launch, lowered->launches) {
        declare_entry(translator, launch);
        enter(translator, add_block(translator, "entry"));
        translate_ops(translator, launch->body);
        LLVMBuildRetVoid(translator->builder);
    }
}
