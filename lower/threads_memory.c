// Vector loads and stores, and the packing of elements into the words that they move.
#include "lower/threads.h"

enum { MOST_WORDS = 4 };

static Element word_type(Element element, int count) {
    int bytes = element_bytes(element);
    return bytes == 8 ? TYPE_I64 : bytes * count >= 4 ? TYPE_I32 : TYPE_I16;
}

static Value *pack_halves(Emitter *emitter, Value *low, Value *high) {
    if (defined_by(low, OP_UNPACK) && defined_by(high, OP_UNPACK) && low->op->as.half == 0 &&
        high->op->as.half == 1 && operand(low->op, 0) == operand(high->op, 0))
        return operand(low->op, 0);
    if (constant_of(low) && constant_of(high))
        return build_int(&emitter->builder, TYPE_I32,
                         (int64_t)(scalar_to_bits(*constant_of(low), low->type.element) |
                                   scalar_to_bits(*constant_of(high), high->type.element) << 16));
    return build_pure(&emitter->builder, OP_PACK, scalar_type(TYPE_I32), (Value *[]){low, high}, 2,
                      NULL);
}

static Value *pack_bytes(Emitter *emitter, Value *const *values, int count, Element word) {
    Value *packed = build_int(&emitter->builder, word, 0);
    for (int i = 0; i < count; i++) {
        Value *byte = as_type(emitter, as_type(emitter, values[i], TYPE_U8), word);
        packed = apply(emitter, OP_OR, packed, apply_int(emitter, OP_SHL, byte, (int64_t)8 * i));
    }
    return packed;
}

int to_words(Emitter *emitter, Value *const *values, int count, Value **words) {
    Element element = values[0]->type.element, word = word_type(element, count);
    int each = MIN(count, element_bytes(word) / element_bytes(element));
    for (int i = 0; i < count / each; i++, values += each)
        words[i] = element_bytes(element) == 1 ? pack_bytes(emitter, values, each, word)
                   : each == 2                 ? pack_halves(emitter, values[0], values[1])
                                               : build_bitcast(&emitter->builder, values[0], word);
    return count / each;
}

void from_words(Emitter *emitter, Value *const *words, Element element, Value **values, int count) {
    int each = element_bytes(words[0]->type.element) / element_bytes(element);
    for (int i = 0; i < count; i++) {
        Value *word = words[i / each];
        if (element_bytes(element) == 1) {
            Value *byte = as_type(
                emitter, apply_int(emitter, OP_SHR, word, (int64_t)8 * (i % each)), TYPE_U8);
            values[i] = as_type(emitter, byte, element);
        } else if (each == 2) {
            ATTRIBUTES(attributes, half, i % 2);
            values[i] = build_pure(&emitter->builder, OP_UNPACK, scalar_type(element), &word, 1,
                                   &attributes);
        } else {
            values[i] = build_bitcast(&emitter->builder, word, element);
        }
    }
}

const char *address_text(Emitter *emitter, Value **address, int index) {
    const Scalar *offset =
        defined_by(*address, OP_ADD) ? constant_of(operand((*address)->op, 1)) : NULL;
    if (!offset || offset->integer < 0 || offset->integer > INT32_MAX)
        return format(emitter, "[$%d]", index);
    *address = operand((*address)->op, 0);
    return format(emitter, "[$%d+%d]", index, (int)offset->integer);
}

static void print_opcode(Text *text, const char *verb, const char *space, int bytes, int words) {
    text_printf(text, "%s.%s", verb, space);
    if (words > 1)
        text_printf(text, ".v%d", words);
    text_printf(text, ".b%d ", 8 * bytes / words);
}

static void print_words(Text *text, int words) {
    for (int i = 0; i < words; i++)
        text_printf(text, "%s$%d", i ? ", " : words > 1 ? "{" : "", i);
    text_printf(text, "%s", words > 1 ? "}" : "");
}

void load_vector(Emitter *emitter, const char *space, Value *address, Value *guard, Element element,
                 Value **values, int count) {
    if (guard && is_integer_constant(guard, false))
        return;
    Element word = word_type(element, count);
    int bytes = count * element_bytes(element), words = MAX(bytes / element_bytes(word), 1);
    Value *operands[2 + MOST_WORDS] = {address, guard};
    Text text = {.arena = &emitter->builder.context->arena};
    bool is_guarded = guard && !constant_of(guard);
    if (is_guarded) {
        to_words(emitter, values, count, operands + 2);
        for (int i = 0; i < words; i++)
            text_printf(&text, "mov.b%d $%d, $%d;\n\t", 8 * element_bytes(word), i, words + 2 + i);
        text_printf(&text, "@$%d ", words + 1);
    }
    print_opcode(&text, "ld", space, bytes, words);
    print_words(&text, words);
    text_printf(&text, ", %s;", address_text(emitter, &operands[0], words));
    Op *load = instruction(emitter, text_string(&text), operands, is_guarded ? 2 + words : 1);
    for (int i = 0; i < words; i++)
        instruction_result(emitter, load, word);
    from_words(emitter, load->results.items, element, values, count);
}

void store_vector(Emitter *emitter, const char *space, Value *address, Value *guard,
                  Value *const *values, int count) {
    if (guard && is_integer_constant(guard, false))
        return;
    Value *operands[MOST_WORDS + 2];
    int words = to_words(emitter, values, count, operands);
    operands[words] = address;
    operands[words + 1] = guard;
    Text text = {.arena = &emitter->builder.context->arena};
    bool is_guarded = guard && !constant_of(guard);
    if (is_guarded)
        text_printf(&text, "@$%d ", words + 1);
    print_opcode(&text, "st", space, count * element_bytes(values[0]->type.element), words);
    text_printf(&text, "%s, ", address_text(emitter, &operands[words], words));
    print_words(&text, words);
    text_printf(&text, ";");
    instruction(emitter, text_string(&text), operands, words + 1 + is_guarded);
}
