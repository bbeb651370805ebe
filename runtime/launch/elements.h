// The public element types, and conversions between them that refuse to lose an integer.
#ifndef TILEC_RUNTIME_LAUNCH_ELEMENTS_H
#define TILEC_RUNTIME_LAUNCH_ELEMENTS_H

#include "ir/scalar.h"
#include "tilec.h"

static inline bool is_element(tilec_type type) {
    return type > TILEC_NO_TYPE && (int)type <= ELEMENT_COUNT;
}

static inline Element element_of(tilec_type type) {
    return is_element(type) ? (Element)(type - 1) : ELEMENT_COUNT;
}

static inline tilec_type public_type(Element element) {
    return (tilec_type)(element + 1);
}

// Rounds to a float type. Returns false if an integer type or bool does not hold the value.
bool convert_checked(Scalar value, Element from, Element to, Scalar *converted);

#endif
