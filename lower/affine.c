#include "lower/affine.h"

#include "ir/facts.h"

enum { LARGEST_FACTOR = 1 << 16, MOST_STEPS = 256 };
#define LARGEST_CONSTANT (INT64_C(1) << 32)

typedef struct Expansion {
    Affine *sum;
    int steps;
} Expansion;

static bool is_within(const Scalar *number, int64_t bound) {
    return number && number->integer <= bound && number->integer >= -bound;
}

static void add_term(Affine *sum, Value *scalar, int64_t factor) {
    int at = 0;
    while (at < sum->count && sum->terms[at].scalar != scalar)
        at++;
    if (scalar->type.rank || at == MOST_TERMS) {
        sum->failed = true;
        return;
    }
    if (at == sum->count)
        sum->terms[sum->count++] = (Term){scalar, 0};
    sum->terms[at].factor += factor;
    if (!sum->terms[at].factor)
        sum->terms[at] = sum->terms[--sum->count];
}

// `axes` gives the sum's axis for each of the value's.
static void expand(Expansion *expansion, Value *value, int64_t factor, const int *axes) {
    Affine *sum = expansion->sum;
    const Op *op = value->op;
    OpKind kind = op && value->type.element == TYPE_I64 ? op->kind : OP_KIND_COUNT;
    const Scalar *scale = kind == OP_MUL ? constant_of(operand(op, 1)) : NULL;
    if (++expansion->steps > MOST_STEPS || value->type.element != TYPE_I64) {
        sum->failed = true;
    } else if (is_within(constant_of(value), LARGEST_CONSTANT)) {
        sum->constant += factor * constant_of(value)->integer;
    } else if (kind == OP_ADD || kind == OP_SUB) {
        expand(expansion, operand(op, 0), factor, axes);
        expand(expansion, operand(op, 1), kind == OP_ADD ? factor : -factor, axes);
    } else if (kind == OP_NEG) {
        expand(expansion, operand(op, 0), -factor, axes);
    } else if (is_within(scale, LARGEST_FACTOR / (factor < 0 ? -factor : factor))) {
        if (scale->integer)
            expand(expansion, operand(op, 0), factor * scale->integer, axes);
    } else if (kind == OP_IOTA) {
        if (axes[0] != NO_AXIS)
            sum->per_index[axes[0]] += factor;
    } else if (kind == OP_VIEW) {
        int inner[MAX_RANK];
        for (int i = 0; i < MAX_RANK; i++)
            inner[i] = NO_AXIS;
        for (int i = 0; i < value->type.rank; i++)
            if (op->as.source_axes[i] != NO_AXIS)
                inner[op->as.source_axes[i]] = axes[i];
        expand(expansion, operand(op, 0), factor, inner);
    } else {
        add_term(sum, value, factor);
    }
}

void affine_add(Affine *sum, Value *value, int64_t factor) {
    int axes[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++)
        axes[i] = i;
    expand(&(Expansion){sum, 0}, value, factor, axes);
}

int64_t affine_factor(const Affine *sum, const Value *scalar) {
    for (int i = 0; i < sum->count; i++)
        if (sum->terms[i].scalar == scalar)
            return sum->terms[i].factor;
    return 0;
}

int64_t affine_least(const Affine *sum) {
    int64_t least = sum->constant;
    for (int i = 0; i < sum->count; i++) {
        Term term = sum->terms[i];
        if (!value_fits(term.scalar, TYPE_I32))
            return INT64_MIN;
        least += term.factor * (term.factor > 0 ? term.scalar->facts.min : term.scalar->facts.max);
    }
    return sum->failed ? INT64_MIN : least;
}

int64_t least_difference(Value *a, Value *b, Value *c) {
    Affine sum = {0};
    affine_add(&sum, a, 1);
    affine_add(&sum, c, -1);
    if (b)
        affine_add(&sum, b, 1);
    return affine_least(&sum);
}
