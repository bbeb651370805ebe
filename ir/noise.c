#include "ir/noise.h"

#include <stdlib.h>

// The wide types get several ulp: their maths is approximate, and the tensor core truncates sums.
static double amplitude_of(Element element) {
    switch (element) {
    case TYPE_F16: return 0x1p-10;
    case TYPE_BF16: return 0x1p-7;
    case TYPE_F32: return 0x1p-20;
    default: return 0x1p-49;
    }
}

Scalar disturb(Noise *noise, Scalar value, Element element) {
    if (element_is_float(element))
        value.real *= 1 + amplitude_of(element) * (2 * erand48(noise->state) - 1);
    return value;
}

static bool is_exact(OpKind kind, Element from, Element to) {
    switch (kind) {
    case OP_NEG:
    case OP_ABS:
    case OP_MAX:
    case OP_MIN:
    case OP_SELECT:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_BITCAST: return true;
    case OP_CONVERT: return !element_is_float(from) || element_bytes(to) > element_bytes(from);
    default: return false;
    }
}

Scalar disturb_result(Noise *noise, OpKind kind, Element from, Element to, Scalar value) {
    if (!element_is_float(to) || is_exact(kind, from, to))
        return value;
    return scalar_convert(disturb(noise, value, to), TYPE_F64, to);
}
