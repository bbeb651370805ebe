#include "frontend/conversions.h"

#include "frontend/shapes.h"

#include <math.h>

Item expect_number(const Translator *t, Item item) {
    if (is_number(item))
        return item;
    const char *help = "";
    if (item.kind == ITEM_TENSOR)
        help = arena_printf(t->arena, "\nhelp: load from it with `%s[...]`", item.tensor->name);
    if (item.kind == ITEM_SPAN || item.kind == ITEM_RANGE)
        help = "\nhelp: `index(m)` gives a span's positions, and `m.start` the first";
    fail_at(t, item.location, "expected a scalar or a tile, found %s%s",
            describe_item(t->arena, item), help);
}

Item expect_tile(const Translator *t, Item item) {
    if (!item_type(expect_number(t, item)).rank)
        fail_expected(t, "a tile", item);
    return item;
}

Item expect_int(Translator *t, Item item) {
    if (!is_number(item) || item_type(item).rank || !element_is_integer(item_type(item).element))
        fail_expected(t, "an integer", item);
    Item wide = promote(t, item, TYPE_I64);
    return is_literal(item) ? item : wide;
}

int64_t expect_constant_int(Translator *t, Item item) {
    if (item.kind != ITEM_CONSTANT)
        fail_expected(t, "a compile-time integer", item);
    return expect_int(t, item).constant.value.integer;
}

bool expect_constant_bool(const Translator *t, Item item) {
    if (item.kind != ITEM_CONSTANT || item.constant.element != TYPE_BOOL)
        fail_expected(t, "a compile-time `true` or `false`", item);
    return item.constant.value.integer;
}

Element expect_type(const Translator *t, Item item) {
    if (item.kind != ITEM_TYPE)
        fail_expected(t, "a type", item);
    return item.element;
}

// bool < integer < float.
static int category(Element element) {
    return element_is_float(element) ? 2 : element_is_integer(element);
}

static Element widen(Translator *t, Element a, Element b) {
    if (category(a) != category(b))
        return category(a) > category(b) ? a : b;
    if (a == b || element_bytes(a) != element_bytes(b))
        return element_bytes(a) > element_bytes(b) ? a : b;
    if (element_is_float(a))
        return TYPE_F32;
    switch (element_bytes(a)) { // signed with unsigned, as in NumPy
    case 1: return TYPE_I16;
    case 2: return TYPE_I32;
    case 4: return TYPE_I64;
    default:
        fail_at(t, here(t),
                "no integer type holds both i64 and u64\nhelp: convert one, as in `u64(x)`");
    }
}

Element common_element(Translator *t, const Item *numbers, int count) {
    Element typed = TYPE_BOOL, literal = TYPE_BOOL;
    for (int i = 0; i < count; i++) {
        Element element = item_type(expect_number(t, numbers[i])).element;
        if (!is_literal(numbers[i]))
            typed = widen(t, typed, element);
        else if (numbers[i].constant.element == TYPE_U64 && literal != TYPE_F32)
            literal = TYPE_U64;
        else if (category(element) > category(literal))
            literal = element;
    }
    return category(literal) > category(typed) ? literal : typed;
}

Item convert(Translator *t, Item number, Element element) {
    if (expect_number(t, number).kind == ITEM_VALUE) {
        Builder builder = number.is_host ? host_builder(t) : t->builder;
        number.value = build_convert(&builder, number.value, element);
        return number;
    }
    Constant from = number.constant;
    if (from.element == TYPE_F64 && !element_is_float(element)) // as the f32 that it is alone
        from = (Constant){TYPE_F32, false, scalar_convert(from.value, TYPE_F64, TYPE_F32)};
    number.constant = (Constant){element, false, scalar_convert(from.value, from.element, element)};
    return number;
}

static bool literal_fits(Constant literal, Constant converted) {
    if (element_is_float(literal.element) || converted.element == TYPE_BOOL)
        return true;
    if (element_is_float(converted.element))
        return isfinite(converted.value.real);
    bool same_sign = element_is_signed(literal.element) == element_is_signed(converted.element);
    return converted.value.integer == literal.value.integer &&
           (same_sign || literal.value.integer >= 0);
}

Item promote(Translator *t, Item number, Element element) {
    Item converted = convert(t, number, element);
    if (is_literal(number) && !literal_fits(number.constant, converted.constant))
        fail_at(t, number.location, "%s does not fit in %s",
                constant_text(t->arena, number.constant), element_name(element));
    return converted;
}

Item coerce_element(Translator *t, Item item, Element element) {
    Element from = item_type(expect_number(t, item)).element;
    if (category(from) != category(element) && !(is_literal(item) && element_is_float(element)))
        fail_at(t, item.location, "%s does not convert to %s by itself\nhelp: write `%s(...)`",
                element_name(from), element_name(element), element_name(element));
    return promote(t, item, element);
}

Item coerce(Translator *t, Item item, Type type) {
    check_broadcast(t, item_type(expect_number(t, item)), type, item.location);
    item = coerce_element(t, item, type.element);
    if (!type.rank && !item_type(item).rank)
        return item;
    return value_item(item.location, broadcast(t, materialize(t, item), type));
}

Value *materialize(Translator *t, Item number) {
    if (expect_number(t, number).kind == ITEM_VALUE)
        return number.value;
    Constant constant = promote(t, number, item_type(number).element).constant;
    Builder builder = host_builder(t);
    return build_constant(&builder, constant.element, constant.value);
}

Item at_run_time(Translator *t, Item number) {
    Item item = value_item(number.location, materialize(t, number));
    item.is_host = is_host(number);
    return item;
}
