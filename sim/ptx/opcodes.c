// Finds the definition that an opcode and the shapes of its arguments match.
#include "sim/isa/definition.h"
#include "sim/ptx/parser.h"
#include "support/text.h"

#include <stdlib.h>

const TypeInfo sim_types[] = {
#define X(id, name, bits, kind) {name, bits, kind},
    PTX_TYPES(X)
#undef X
};

Type sim_find_type(Word name) {
    for (int type = 1; type < COUNT_OF(sim_types); type++)
        if (word_is(name, sim_types[type].name))
            return (Type)type;
    return TYPE_NONE;
}

static const struct {
    const char *name;
    uint32_t flags;
    Rounding rounding;
    Space space;
    uint16_t number;
} meanings[] = {
    {"ftz", .flags = MOD_FTZ},
    {"sat", .flags = MOD_SAT},
    {"satfinite", .flags = MOD_SATFINITE},
    {"relu", .flags = MOD_RELU},
    {"NaN", .flags = MOD_NAN},
    {"and", .flags = MOD_AND},
    {"or", .flags = MOD_OR},
    {"xor", .flags = MOD_XOR},
    {"cc", .flags = MOD_CARRY_OUT},
    {"volatile", .flags = MOD_STRONG},
    {"relaxed", .flags = MOD_STRONG},
    {"acquire", .flags = MOD_STRONG},
    {"release", .flags = MOD_RELEASE},
    {"acq_rel", .flags = MOD_RELEASE},
    {"col", .flags = MOD_COLUMN_MAJOR},
    {"trans", .flags = MOD_TRANS},
    {"parity", .flags = MOD_PARITY},
    {"noinc", .flags = MOD_NOINC},
    {"read", .flags = MOD_READ},
    {"noComplete", .flags = MOD_NO_COMPLETE},
    {"multicast::cluster", .flags = MOD_MULTICAST},
    {"L2::cache_hint", .flags = MOD_CACHE_HINT},
    {"cta_group::2", .flags = MOD_PAIR},
    {"pack::16b", .flags = MOD_PACK},
    {"unpack::16b", .flags = MOD_PACK},
    {"rn", MOD_ROUNDED, .rounding = ROUND_NEAREST},
    {"rz", MOD_ROUNDED, .rounding = ROUND_ZERO},
    {"rm", MOD_ROUNDED, .rounding = ROUND_DOWN},
    {"rp", MOD_ROUNDED, .rounding = ROUND_UP},
    {"rni", MOD_INTEGRAL, .rounding = ROUND_NEAREST},
    {"rzi", MOD_INTEGRAL, .rounding = ROUND_ZERO},
    {"rmi", MOD_INTEGRAL, .rounding = ROUND_DOWN},
    {"rpi", MOD_INTEGRAL, .rounding = ROUND_UP},
    {"global", .space = SPACE_GLOBAL},
    {"const", .space = SPACE_GLOBAL},
    {"shared", .space = SPACE_SHARED},
    {"shared::cluster", .space = SPACE_CLUSTER},
    {"local", .space = SPACE_LOCAL},
    {"param", .space = SPACE_PARAM},
    {"v2", .number = 2},
    {"v4", .number = 4},
    {"v8", .number = 8},
    {"x2", .number = 2},
    {"x4", .number = 4},
};

enum { MAX_MODIFIERS = 16 };

typedef struct Match {
    Word modifiers[MAX_MODIFIERS]; // those that no group has taken yet
    int count;
    Instruction instruction;
    Text form;
} Match;

// Removes and returns the part of `rest` before the first `separator`.
static Word split(Word *rest, char separator) {
    const char *found = memchr(rest->chars, separator, (size_t)rest->length);
    Word first = {rest->chars, found ? (int)(found - rest->chars) : rest->length};
    int taken = first.length + (found != NULL);
    *rest = (Word){rest->chars + taken, rest->length - taken};
    return first;
}

static bool strip_mark(Word *word, char mark) {
    if (word->chars[0] != mark)
        return false;
    *word = (Word){word->chars + 1, word->length - 1};
    return true;
}

static Word without_default_scope(Word modifier) {
    if (word_is(modifier, "shared::cta") || word_is(modifier, "param::entry"))
        return split(&modifier, ':');
    return modifier;
}

static bool spells(Word choice, Word modifier, uint16_t *number) {
    if (!memchr(choice.chars, '#', (size_t)choice.length))
        return same_word(choice, modifier);
    Word before = split(&choice, '#');
    int digits = modifier.length - before.length - choice.length;
    const char *start = modifier.chars + before.length;
    if (digits < 1 || digits > 3 || !same_word(before, (Word){modifier.chars, before.length}) ||
        strspn(start, "0123456789") != (size_t)digits ||
        !same_word(choice, (Word){start + digits, choice.length}))
        return false;
    *number = (uint16_t)strtol(start, NULL, 10);
    return true;
}

static void apply(Instruction *in, Word modifier) {
    Type type = sim_find_type(modifier);
    if (type && !in->type)
        in->type = (uint8_t)type;
    else if (type && !in->source_type)
        in->source_type = (uint8_t)type;
    for (int i = 0; i < COUNT_OF(meanings); i++) {
        if (!word_is(modifier, meanings[i].name))
            continue;
        in->modifiers |= meanings[i].flags;
        in->rounding |= (uint8_t)meanings[i].rounding;
        in->space = in->space ? in->space : (uint8_t)meanings[i].space;
        in->number = meanings[i].number ? meanings[i].number : in->number;
    }
}

// A form has one spelling, whatever the order of the modifiers, and hides a matrix's size.
static void take(Match *match, int index, Word choice, bool is_untyped) {
    Word modifier = match->modifiers[index];
    const TypeInfo *type = &sim_types[sim_find_type(modifier)];
    apply(&match->instruction, modifier);
    if (choice.chars[0] == 'm' && !same_word(choice, modifier)) {
        Word before = split(&choice, '#');
        text_printf(&match->form, ".%.*sN%.*s", WORD_ARGS(before), WORD_ARGS(choice));
    } else if (is_untyped && type->kind != KIND_SIGNED) {
        text_printf(&match->form, ".b%d", type->bits);
    } else if (!word_is(modifier, "tile") && !word_is(modifier, "L2::cache_hint")) { // no effect
        text_printf(&match->form, ".%.*s", WORD_ARGS(modifier));
    }
    match->count--;
    memmove(&match->modifiers[index], &match->modifiers[index + 1],
            (size_t)(match->count - index) * sizeof(Word));
}

static bool match_group(Match *match, Word group) {
    bool is_optional = strip_mark(&group, '?'), is_variant = strip_mark(&group, '=');
    bool is_untyped = strip_mark(&group, '~'), passed_a_type = false;
    for (int i = 0; i < match->count; i++) {
        bool is_type = sim_find_type(match->modifiers[i]);
        Word choices = group;
        for (uint8_t variant = 0; choices.length && !(is_type && passed_a_type); variant++) {
            Word choice = split(&choices, '|');
            if (!spells(choice, match->modifiers[i], &match->instruction.number))
                continue;
            if (is_variant)
                match->instruction.variant = variant;
            take(match, i, choice, is_untyped);
            return true;
        }
        passed_a_type |= is_type;
    }
    return is_optional;
}

static bool match_pattern(Match *match, const Definition *definition, Word opcode) {
    Word groups = {definition->pattern, (int)strlen(definition->pattern)};
    Word name = split(&groups, ' ');
    if (opcode.length < name.length || !same_word(name, (Word){opcode.chars, name.length}))
        return false;
    Word rest = {opcode.chars + name.length, opcode.length - name.length};
    if (rest.length && (!strip_mark(&rest, '.') || opcode.chars[opcode.length - 1] == '.'))
        return false;
    for (match->count = 0; rest.length && match->count < MAX_MODIFIERS;)
        match->modifiers[match->count++] = without_default_scope(split(&rest, '.'));
    match->instruction = (Instruction){.run = definition->run,
                                       .convergence = (uint8_t)definition->convergence,
                                       .number = 1,
                                       .definition = definition};
    match->form.length = 0;
    text_printf(&match->form, "%.*s", WORD_ARGS(name));
    while (groups.length)
        if (!match_group(match, split(&groups, ' ')))
            return false;
    return match->count == 0;
}

static bool has_shape(char letter, char shape) {
    if (strchr("mt|", letter))
        return shape == letter;
    if (strchr("DAVv", letter))
        return shape == SHAPE_VECTOR || shape == SHAPE_SCALAR;
    return shape == (strchr("Kk", letter) ? SHAPE_VECTOR : SHAPE_SCALAR);
}

static bool match_signature(const char *signature, const char *shapes) {
    bool may_end = false;
    for (; *signature; signature++) {
        if (*signature == '?')
            may_end = true;
        else if (has_shape(*signature, *shapes))
            shapes++;
        else if (*signature != '|')
            return may_end && !*shapes;
    }
    return !*shapes;
}

static const char *unmet_need(const Module *module, Needs needs) {
    switch (needs) {
    case NEEDS_NOTHING: break;
    case NEEDS_SM_80: return module->target_sm >= 80 ? NULL : "sm_80 or later";
    case NEEDS_SM_90: return module->target_sm >= 90 ? NULL : "sm_90 or later";
    case NEEDS_SM_90A: return module->target_sm == 90 && module->target_suffix ? NULL : "sm_90a";
    case NEEDS_SPECIFIC_TARGET: return module->target_suffix ? NULL : "a target such as sm_90a";
    case NEEDS_PTX_86:
        return module->version >= 86 ? unmet_need(module, NEEDS_SM_90) : ".version 8.6";
    case NEEDS_SM_100: return module->target_sm >= 100 ? NULL : "sm_100 or later";
    case NEEDS_PTX_88:
        return module->version >= 88 ? unmet_need(module, NEEDS_SM_100) : ".version 8.8";
    case NEEDS_TCGEN05:
        return module->target_sm / 10 == 10 && module->target_suffix ? NULL
                                                                     : "sm_100a or its family";
    }
    return NULL;
}

static const Definition *const families[] = {
#define X(family) sim_##family##_instructions,
    INSTRUCTION_FAMILIES(X)
#undef X
};

static Instruction search(Parser *p, Word opcode, const char *shapes) {
    Match match = {.form = {.arena = &p->scratch}};
    bool is_known = false;
    for (int i = 0; i < COUNT_OF(families); i++) {
        for (const Definition *definition = families[i]; definition->pattern; definition++) {
            if (!match_pattern(&match, definition, opcode))
                continue;
            is_known = true;
            if (!match_signature(definition->signature, shapes))
                continue;
            const char *need = unmet_need(p->module, definition->needs);
            if (need)
                sim_refuse(p, "'%.*s' needs %s", WORD_ARGS(opcode), need);
            match.instruction.form = arena_strdup(p->arena, text_string(&match.form));
            return match.instruction;
        }
    }
    if (is_known)
        sim_refuse(p, "wrong operands for '%.*s'", WORD_ARGS(opcode));
    sim_refuse(p, "unknown instruction or modifier in '%.*s'", WORD_ARGS(opcode));
}

Instruction sim_decode_opcode(Parser *p, Word opcode, const char *shapes) {
    uint32_t hash = (uint8_t)shapes[0];
    for (int i = 0; i < opcode.length; i++)
        hash = hash * 31 + (uint8_t)opcode.chars[i];
    DecodedOpcode **slot = &p->opcodes[hash % CACHE_SLOTS];
    if (!*slot)
        *slot = ARENA_NEW(&p->scratch, DecodedOpcode);
    DecodedOpcode *cached = *slot;
    if (!same_word(cached->opcode, opcode) || strcmp(cached->shapes, shapes) != 0) {
        *cached = (DecodedOpcode){.opcode = opcode, .instruction = search(p, opcode, shapes)};
        memcpy(cached->shapes, shapes, strlen(shapes));
    }
    return cached->instruction;
}
