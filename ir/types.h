// Element types, axes and tile types.
#ifndef TILEC_IR_TYPES_H
#define TILEC_IR_TYPES_H

#include "support/text.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANK = 8, NO_AXIS = -1 };

typedef enum { CLASS_BOOL = 1, CLASS_SIGNED = 2, CLASS_UNSIGNED = 4, CLASS_FLOAT = 8 } ElementClass;

// X(ENUM, name, bytes in memory, class)
#define ELEMENTS(X)            \
    X(BOOL, "bool", 1, BOOL)   \
    X(I8, "i8", 1, SIGNED)     \
    X(I16, "i16", 2, SIGNED)   \
    X(I32, "i32", 4, SIGNED)   \
    X(I64, "i64", 8, SIGNED)   \
    X(U8, "u8", 1, UNSIGNED)   \
    X(U16, "u16", 2, UNSIGNED) \
    X(U32, "u32", 4, UNSIGNED) \
    X(U64, "u64", 8, UNSIGNED) \
    X(F16, "f16", 2, FLOAT)    \
    X(BF16, "bf16", 2, FLOAT)  \
    X(F32, "f32", 4, FLOAT)    \
    X(F64, "f64", 8, FLOAT)

#define ELEMENT_ENUM(name, text, bytes, class) TYPE_##name,
typedef enum { ELEMENTS(ELEMENT_ENUM) ELEMENT_COUNT } Element;

const char *element_name(Element element);
int element_bytes(Element element);
ElementClass element_class(Element element);
bool element_is_float(Element element);
bool element_is_integer(Element element); // not bool
bool element_is_signed(Element element);

// A span axis equals only itself, and how many of its positions exist follows from the enclosing
// loop or parallel that names it. Plain axes are equal when their sizes are.
typedef struct Axis {
    const char *name; // of a span, or NULL for a plain axis
    int size;         // 0 for a span whose size the compiler picks
} Axis;

// A scalar has rank 0.
typedef struct Type {
    Element element;
    int rank;
    const Axis *axes[MAX_RANK];
} Type;

const Axis *plain_axis(Arena *arena, int size);
bool axis_equal(const Axis *a, const Axis *b);
bool axis_is_unit(const Axis *axis); // plain, of length 1
Type scalar_type(Element element);
Type with_element(Type type, Element element);
bool same_shape(const Type *a, const Type *b);
bool type_equal(const Type *a, const Type *b);
int64_t type_elements(const Type *type); // once all sizes are known
void type_print(Text *text, const Type *type);

#endif
