#include "frontend/item.h"

#include "frontend/builtins.h"

Item literal_item(Location location, int64_t value) {
    return (Item){ITEM_CONSTANT, location, .constant = {TYPE_I64, true, {.integer = value}}};
}

Item bool_item(Location location, bool value) {
    return (Item){ITEM_CONSTANT, location, .constant = {TYPE_BOOL, false, {.integer = value}}};
}

Item value_item(Location location, Value *value) {
    return (Item){ITEM_VALUE, location, .value = value};
}

bool is_number(Item item) {
    return item.kind == ITEM_CONSTANT || item.kind == ITEM_VALUE;
}

bool is_literal(Item item) {
    return item.kind == ITEM_CONSTANT && item.constant.is_literal;
}

bool is_host(Item number) {
    return number.kind == ITEM_CONSTANT || number.is_host;
}

Type item_type(Item number) {
    if (number.kind == ITEM_VALUE)
        return number.value->type;
    if (!number.constant.is_literal)
        return scalar_type(number.constant.element);
    return scalar_type(element_is_float(number.constant.element) ? TYPE_F32 : TYPE_I64);
}

const char *type_text(Arena *arena, Type type) {
    Text text = {.arena = arena};
    type_print(&text, &type);
    return text_string(&text);
}

const char *constant_text(Arena *arena, Constant constant) {
    char *text = arena_alloc(arena, SCALAR_TEXT_SIZE, 1);
    scalar_format(text, constant.value, constant.element);
    return text;
}

const char *describe_item(Arena *arena, Item item) {
    switch (item.kind) {
    case ITEM_CONSTANT:
        return arena_printf(arena, "the constant %s", constant_text(arena, item.constant));
    case ITEM_VALUE:
        return arena_printf(arena, item.value->type.rank ? "the tile %s" : "a run-time %s",
                            type_text(arena, item.value->type));
    case ITEM_TYPE: return arena_printf(arena, "the type %s", element_name(item.element));
    case ITEM_TENSOR: return arena_printf(arena, "the tensor `%s`", item.tensor->name);
    case ITEM_RANGE: return "a range";
    case ITEM_TILES: return "`tiles(...)`";
    case ITEM_SPAN: return "a span";
    case ITEM_FUNCTION: return arena_printf(arena, "the function `%s`", item.function->name->text);
    case ITEM_BUILTIN: return arena_printf(arena, "the built-in `%s`", item.builtin->name);
    case ITEM_RESULTS:
        return item.results.count ? arena_printf(arena, "%d results", item.results.count)
                                  : "a call that returns nothing";
    case ITEM_STRING: return "a string";
    case ITEM_NONE: return "`none`";
    default: return "a subscript";
    }
}
