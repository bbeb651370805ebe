// An item is what an expression means. Only numbers reach the IR; the rest is used up on the way.
#ifndef TILEC_FRONTEND_ITEM_H
#define TILEC_FRONTEND_ITEM_H

#include "grammar/ast.h"
#include "ir/kernel.h"

typedef struct Item Item;
typedef struct Range Range;
typedef struct Span Span;
typedef struct Place Place;
typedef struct Builtin Builtin;
typedef VEC(Item) ItemList;

typedef enum {
    ITEM_OMITTED,     // an optional argument that was left out
    ITEM_CONSTANT,    // .constant: a number that is known at compile time
    ITEM_VALUE,       // .value and .is_host: a run-time scalar or tile
    ITEM_TYPE,        // .element
    ITEM_TENSOR,      // .tensor
    ITEM_PLACE,       // .place: a subscripted tensor, not yet loaded
    ITEM_RANGE,       // .range
    ITEM_TILES,       // .range, which a loop is to cut into spans
    ITEM_SPAN,        // .span
    ITEM_FUNCTION,    // .function
    ITEM_BUILTIN,     // .builtin
    ITEM_RESULTS,     // .results of a call that gives none, or several
    ITEM_STRING,      // a message, which only `print` and `ptx` would take
    ITEM_NONE,        // the subscript `none`
    ITEM_WHOLE,       // the subscript `:`
    ITEM_UNAVAILABLE, // .reason: the error for using this name; NULL if its definition failed
} ItemKind;

// A literal takes the type of what it meets. Until then it is an i64, an f64 or, above INT64_MAX,
// a u64.
typedef struct Constant {
    Element element;
    bool is_literal;
    Scalar value;
} Constant;

enum { RUN_TIME_EXTENT = -1 };

typedef struct NamedTensor {
    const char *name;
    const Tensor *tensor; // NULL for an optional tensor that is absent
    int64_t extents[MAX_RANK];
} NamedTensor;

struct Item {
    ItemKind kind;
    Location location;
    union {
        Constant constant;
        struct {
            Value *value;
            bool is_host; // made from extents and scalar parameters alone
        };
        Element element;
        const NamedTensor *tensor;
        const Place *place;
        const Range *range;
        const Span *span;
        const Declaration *function;
        const Builtin *builtin;
        ItemList results;
        const char *reason;
    };
};

Item literal_item(Location location, int64_t value);
Item bool_item(Location location, bool value);
Item value_item(Location location, Value *value);

bool is_number(Item item);
bool is_literal(Item item);
bool is_host(Item number);   // or a constant
Type item_type(Item number); // a literal's is the one that it has alone

const char *type_text(Arena *arena, Type type);
const char *constant_text(Arena *arena, Constant constant);
const char *describe_item(Arena *arena, Item item);

#endif
