#include "ir/op_kinds.h"

const OpInfo op_infos[OP_KIND_COUNT] = {
#define OP(kind, name, operands, traits, levels) {name, operands, traits, levels},
#include "ir/ops.def"
#undef OP
};
