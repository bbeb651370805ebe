#include "runtime/launch/elements.h"

#include "runtime/launch/attempt.h"

#include <string.h>

#define SAME_ORDER(name, text, bytes, class) \
    _Static_assert((int)TILEC_##name == TYPE_##name + 1, "tilec_type must follow Element");
ELEMENTS(SAME_ORDER)
_Static_assert((int)TILEC_MAX_RANK == MAX_RANK, "the ranks must agree");

const char *tilec_type_name(tilec_type type) {
    return is_element(type) ? element_name(element_of(type)) : "no type";
}

size_t tilec_type_bytes(tilec_type type) {
    return is_element(type) ? (size_t)element_bytes(element_of(type)) : 0;
}

// A long double holds every 64-bit integer.
static long double exact_value(Scalar value, Element element) {
    if (element_is_float(element))
        return value.real;
    return element == TYPE_U64 ? (long double)(uint64_t)value.integer : (long double)value.integer;
}

bool convert_checked(Scalar value, Element from, Element to, Scalar *converted) {
    *converted = scalar_convert(value, from, to);
    return element_is_float(to) || exact_value(*converted, to) == exact_value(value, from);
}

typedef struct Conversion {
    tilec_type to_type, from_type;
    char *to;
    const char *from;
    size_t count;
} Conversion;

static void convert_all(Attempt *attempt, void *data) {
    const Conversion *job = data;
    if (!is_element(job->to_type) || !is_element(job->from_type))
        REFUSE(attempt, NOWHERE, "a conversion needs two element types");
    Element to = element_of(job->to_type), from = element_of(job->from_type);
    size_t to_bytes = tilec_type_bytes(job->to_type), from_bytes = tilec_type_bytes(job->from_type);
    if (to == from && to != TYPE_BOOL && job->count) {
        memmove(job->to, job->from, job->count * to_bytes);
        return;
    }
    for (size_t i = 0; i < job->count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, job->from + i * from_bytes, from_bytes);
        Scalar value = scalar_from_bits(bits, from), converted;
        if (!convert_checked(value, from, to, &converted)) {
            char text[SCALAR_TEXT_SIZE];
            scalar_format(text, value, from);
            REFUSE(attempt, NOWHERE, "element %zu is %s, which does not fit in %s", i, text,
                   element_name(to));
        }
        bits = scalar_to_bits(converted, to);
        memcpy(job->to + i * to_bytes, &bits, to_bytes);
    }
}

tilec_status tilec_convert(tilec_type to_type, void *to, tilec_type from_type, const void *from,
                           size_t count, tilec_error *error) {
    return attempt_once(convert_all, &(Conversion){to_type, from_type, to, from, count}, error);
}
