#include "ir/facts.h"

#include "support/numbers.h"

typedef __int128 Wide;

enum { ALL_ZEROS = 63 };

Facts facts_of_type(Element element) {
    int bits = 8 * element_bytes(element);
    if (element == TYPE_BOOL)
        return (Facts){0, 1, 0};
    if (bits == 64 || element_is_float(element))
        return (Facts){INT64_MIN, INT64_MAX, 0};
    if (element_is_signed(element))
        return (Facts){-(INT64_C(1) << (bits - 1)), (INT64_C(1) << (bits - 1)) - 1, 0};
    return (Facts){0, (INT64_C(1) << bits) - 1, 0};
}

static bool range_fits(Wide min, Wide max, Element element) {
    Facts whole = facts_of_type(element);
    return min >= (element == TYPE_U64 ? 0 : whole.min) && max <= whole.max;
}

static bool has_range(const Value *value) {
    Element element = value->type.element;
    return !element_is_float(element) && (element != TYPE_U64 || value->facts.min >= 0);
}

bool value_fits(const Value *value, Element element) {
    return has_range(value) && !element_is_float(element) &&
           range_fits(value->facts.min, value->facts.max, element);
}

bool is_multiple_of(const Value *value, int64_t power_of_two) {
    return value->facts.low_zeros >= log2_of(power_of_two);
}

bool sum_is_exact(const Value *a, int sign, const Value *b) {
    Wide low = sign > 0 ? b->facts.min : -(Wide)b->facts.max;
    Wide high = sign > 0 ? b->facts.max : -(Wide)b->facts.min;
    return has_range(a) && has_range(b) &&
           range_fits(a->facts.min + low, a->facts.max + high, a->type.element);
}

// A result that may wrap can be anything, but keeps its low zeros.
static Facts bounded(Wide min, Wide max, int low_zeros, Element element) {
    Facts facts = facts_of_type(element);
    if (range_fits(min, max, element))
        facts = (Facts){(int64_t)min, (int64_t)max, 0};
    facts.low_zeros = MIN(low_zeros, ALL_ZEROS);
    return facts;
}

static Facts product(Facts a, Facts b, Element element) {
    Wide corners[] = {(Wide)a.min * b.min, (Wide)a.min * b.max, (Wide)a.max * b.min,
                      (Wide)a.max * b.max};
    Wide min = corners[0], max = corners[0];
    for (int i = 1; i < COUNT_OF(corners); i++) {
        min = MIN(min, corners[i]);
        max = MAX(max, corners[i]);
    }
    return bounded(min, max, a.low_zeros + b.low_zeros, element);
}

// By a divisor that is not negative; 0 gives 0.
static Facts quotient(Facts a, Facts b, Element element) {
    int64_t least = MAX(b.min, 1);
    Wide min = a.min < 0 ? floor_div(a.min, least) : b.min > 0 ? a.min / b.max : 0;
    return bounded(min, a.max > 0 ? a.max / least : 0, 0, element);
}

static Facts truth(bool always, bool never) {
    return (Facts){always, !never, 0};
}

static int64_t filled(int64_t number) {
    return number ? (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)number)) : 0;
}

static Facts bitwise(OpKind kind, Facts a, Facts b, Element element) {
    if (kind == OP_AND && (a.min >= 0 || b.min >= 0))
        return bounded(0, MIN(a.min >= 0 ? a.max : INT64_MAX, b.min >= 0 ? b.max : INT64_MAX),
                       MAX(a.low_zeros, b.low_zeros), element);
    if (a.min >= 0 && b.min >= 0)
        return bounded(0, filled(a.max | b.max), MIN(a.low_zeros, b.low_zeros), element);
    return facts_of_type(element);
}

static Facts binary_facts(OpKind kind, Facts a, Facts b, Element element) {
    int zeros = MIN(a.low_zeros, b.low_zeros);
    bool apart = a.max < b.min || b.max < a.min;
    bool shifts = b.min == b.max && b.min >= 0 && b.min < 63;
    Facts scale = {INT64_C(1) << (shifts ? b.min : 0), INT64_C(1) << (shifts ? b.min : 0),
                   (int)b.min};
    Facts unknown = facts_of_type(element);
    switch (kind) {
    case OP_ADD: return bounded((Wide)a.min + b.min, (Wide)a.max + b.max, zeros, element);
    case OP_SUB: return bounded((Wide)a.min - b.max, (Wide)a.max - b.min, zeros, element);
    case OP_MUL: return product(a, b, element);
    case OP_FLOOR_DIV:
    case OP_QUOTIENT: return b.min >= 0 ? quotient(a, b, element) : unknown;
    case OP_MOD: return b.min >= 0 ? bounded(0, MAX(b.max, 1) - 1, zeros, element) : unknown;
    case OP_MAX: return bounded(MAX(a.min, b.min), MAX(a.max, b.max), zeros, element);
    case OP_MIN: return bounded(MIN(a.min, b.min), MIN(a.max, b.max), zeros, element);
    case OP_AND:
    case OP_OR:
    case OP_XOR: return bitwise(kind, a, b, element);
    case OP_SHL: return shifts ? product(a, scale, element) : unknown;
    case OP_SHR: return shifts ? quotient(a, scale, element) : unknown;
    case OP_EQ: return truth(false, apart);
    case OP_NE: return truth(apart, false);
    case OP_LT: return truth(a.max < b.min, a.min >= b.max);
    case OP_LE: return truth(a.max <= b.min, a.min > b.max);
    default: return unknown;
    }
}

// They can only contradict each other in code that never runs.
Facts both_facts(Facts a, Facts b) {
    int64_t min = MAX(a.min, b.min);
    return (Facts){min, MAX(min, MIN(a.max, b.max)), MAX(a.low_zeros, b.low_zeros)};
}

static Facts unary_facts(const Op *op, Facts a, Element element) {
    switch (op->kind) {
    case OP_VIEW: return a;
    case OP_ASSUME: return both_facts(a, op->as.facts);
    case OP_ABS: return bounded(0, MAX((Wide)a.max, -(Wide)a.min), a.low_zeros, element);
    case OP_NEG: return bounded(-(Wide)a.max, -(Wide)a.min, a.low_zeros, element);
    case OP_CONVERT: return bounded(a.min, a.max, element == TYPE_BOOL ? 0 : a.low_zeros, element);
    default: return facts_of_type(element);
    }
}

static Facts leaf_facts(const Op *op, Element element) {
    if (op->kind == OP_CONSTANT) {
        int64_t number = op->as.constant.integer;
        return bounded(number, number, number ? __builtin_ctzll((uint64_t)number) : ALL_ZEROS,
                       element);
    }
    if (op->kind == OP_IOTA) {
        int size = result(op)->type.axes[0]->size;
        return (Facts){0, size ? size - 1 : INT32_MAX, 0};
    }
    return op->kind == OP_AXIS_SIZE ? (Facts){1, INT32_MAX, 0} : facts_of_type(element);
}

Facts facts_of_result(const Op *op) {
    Element element = result(op)->type.element;
    bool known = !element_is_float(element);
    VEC_EACH (value, op->operands)
        known = known && has_range(*value);
    if (!known)
        return op->kind == OP_ASSUME ? op->as.facts : facts_of_type(element);
    if (op->operands.count == 0)
        return leaf_facts(op, element);
    Facts a = operand(op, op->kind == OP_SELECT)->facts, b = VEC_LAST(op->operands)->facts;
    if (op->kind == OP_SELECT)
        return (Facts){MIN(a.min, b.min), MAX(a.max, b.max), MIN(a.low_zeros, b.low_zeros)};
    return op->operands.count == 1 ? unary_facts(op, a, element)
                                   : binary_facts(op->kind, a, b, element);
}

Facts facts_of_position(const Value *start, const Value *end, const Value *step) {
    int64_t first = start->facts.min;
    return (Facts){first, end->facts.max > first ? end->facts.max - 1 : first,
                   MIN(start->facts.low_zeros, step->facts.low_zeros)};
}
