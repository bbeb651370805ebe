#include "ir/types.h"

#define ELEMENT_ROW(name, text, bytes, class) {text, bytes, CLASS_##class},
static const struct {
    const char *name;
    int bytes;
    ElementClass class;
} elements[] = {ELEMENTS(ELEMENT_ROW)};

const char *element_name(Element element) {
    return elements[element].name;
}

int element_bytes(Element element) {
    return elements[element].bytes;
}

ElementClass element_class(Element element) {
    return elements[element].class;
}

bool element_is_float(Element element) {
    return element_class(element) == CLASS_FLOAT;
}

bool element_is_integer(Element element) {
    return element_class(element) & (CLASS_SIGNED | CLASS_UNSIGNED);
}

bool element_is_signed(Element element) {
    return element_class(element) == CLASS_SIGNED;
}

const Axis *plain_axis(Arena *arena, int size) {
    return arena_copy(arena, &(Axis){.size = size}, 1, sizeof(Axis));
}

bool axis_equal(const Axis *a, const Axis *b) {
    return a == b || (!a->name && !b->name && a->size == b->size);
}

bool axis_is_unit(const Axis *axis) {
    return !axis->name && axis->size == 1;
}

Type scalar_type(Element element) {
    return (Type){.element = element};
}

Type with_element(Type type, Element element) {
    type.element = element;
    return type;
}

bool same_shape(const Type *a, const Type *b) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (!axis_equal(a->axes[i], b->axes[i]))
            return false;
    return true;
}

bool type_equal(const Type *a, const Type *b) {
    return a->element == b->element && same_shape(a, b);
}

int64_t type_elements(const Type *type) {
    int64_t count = 1;
    for (int i = 0; i < type->rank; i++)
        if (__builtin_mul_overflow(count, type->axes[i]->size, &count))
            return INT64_MAX;
    return count;
}

void type_print(Text *text, const Type *type) {
    text_printf(text, "%s", element_name(type->element));
    for (int i = 0; i < type->rank; i++) {
        text_printf(text, i ? ", " : "[");
        if (type->axes[i]->name)
            text_printf(text, "%s", type->axes[i]->name);
        else
            text_printf(text, "%d", type->axes[i]->size);
    }
    if (type->rank)
        text_printf(text, "]");
}
