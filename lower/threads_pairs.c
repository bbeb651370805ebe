// Arithmetic on two f32 at once, where the target has it. Each half is rounded as it would be
// alone.
#include "lower/threads.h"

bool computes_in_pairs(const Emitter *emitter, OpKind kind, Element element) {
    return emitter->function->target->packs_f32 && emitter->function->unit && element == TYPE_F32 &&
           (kind == OP_ADD || kind == OP_MUL || kind == OP_FMA);
}

void apply_to_pair(Emitter *emitter, OpKind kind, Value *const *operands, Value **outcomes) {
    int count = op_infos[kind].operand_count;
    Text text = {.arena = &emitter->builder.context->arena};
    text_printf(&text, "{\n\t.reg .b64 pair<%d>;\n", count);
    for (int i = 0; i < count; i++)
        text_printf(&text, "\tmov.b64 pair%d, {$%d, $%d};\n", i, 2 * i + 2, 2 * i + 3);
    text_printf(&text, "\t%s.rn.f32x2 pair0, pair0, pair1%s;\n\tmov.b64 {$0, $1}, pair0;\n\t}",
                op_infos[kind].name, count > 2 ? ", pair2" : "");
    Op *op = instruction(emitter, text_string(&text), operands, 2 * count);
    for (int i = 0; i < 2; i++)
        outcomes[i] = instruction_result(emitter, op, TYPE_F32);
}
