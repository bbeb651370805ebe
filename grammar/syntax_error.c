// Words a syntax error: what was expected, what was found, and the likely fix.
#include "grammar/reader.h"

#include <string.h>

enum { MAX_QUOTED = 40 };

typedef struct Mistake {
    const char *found, *previous; // as written; empty at either end of the file
    const char *const *expected;
    int count;
} Mistake;

static bool is_among(const char *word, const char *spaced_words) {
    size_t length = strlen(word);
    for (const char *at = spaced_words; *at; at += *at == ' ') {
        size_t span = strcspn(at, " ");
        if (span == length && strncmp(at, word, length) == 0)
            return true;
        at += span;
    }
    return false;
}

static bool expects(const Mistake *mistake, const char *token) {
    for (int i = 0; i < mistake->count; i++)
        if (strcmp(mistake->expected[i], token) == 0)
            return true;
    return false;
}

// Where `witness` is expected, `summary` stands for all of `tokens`. Tokens that only continue an
// expression go unmentioned.
static const struct {
    const char *witness, *summary, *tokens;
} groups[] = {
    {"let", "a statement",
     "let var if for unroll while parallel scratch break continue return assert require "
     "name out inout by with number string true false none inf nan ( - ~ not"},
    {"~", "an expression",
     "name out inout by with number string true false none inf nan ( - ~ not"},
    {"number", "a literal or a name", "name out inout by with number true false inf nan"},
    {"name", "a name", "name out inout by with"},
    {"*", NULL, "or and == != < <= > >= | ^ & << >> + - * / // % @ ( [ . .. by update"},
    {"string", "a string in double quotes", "string"},
};

static const char *list_expected(Arena *arena, const Mistake *mistake) {
    VEC(const char *) phrases = {0};
    Text covered = {.arena = arena};
    for (int i = 0; i < COUNT_OF(groups); i++) {
        const char *witness = groups[i].witness;
        if (!expects(mistake, witness) || is_among(witness, text_string(&covered)))
            continue;
        text_printf(&covered, "%s ", groups[i].tokens);
        if (groups[i].summary)
            VEC_PUSH(arena, phrases, groups[i].summary);
    }
    for (int i = 0; i < mistake->count; i++) {
        const char *token = mistake->expected[i];
        if (strcmp(token, "end of file") != 0 && !is_among(token, text_string(&covered)))
            VEC_PUSH(arena, phrases, arena_printf(arena, "`%s`", token));
    }
    Text text = {.arena = arena};
    for (int i = 0; i < phrases.count; i++) {
        const char *separator = i + 1 < phrases.count ? ", " : " or ";
        text_printf(&text, "%s%s", i ? separator : "", phrases.items[i]);
    }
    return text_string(&text);
}

// The first row whose conditions all hold applies; NULL is no condition.
static const struct {
    const char *previous, *found, *expected, *fix;
} fixes[] = {
    {NULL, "//", NULL, "comments start with `#`; `//` is division"},
    {"elif", NULL, NULL, "write `else if`"},
    {NULL, "def func function void", "fn", "declare a `kernel` or an `fn`"},
    {NULL, "let var", "const", "outside kernels and functions, write `const NAME = value;`"},
    {NULL, "const", "let", "inside kernels and functions, use `let`"},
    {"for", "(", NULL, "write `for i in 0..n { ... }`"},
    {"bool int float auto f32", NULL, "update", "declare with `let x = ...;` or `var x: T = ...;`"},
    {NULL, ":", "{", "a block stands between `{` and `}`"},
    {NULL, ":", "]", "write a range as `lo..hi`"},
    {":", NULL, "]", "write a range as `lo..hi`"},
    {NULL, "=", "{", "compare with `==`"},
    {NULL, "== != < <= > >=", "*", "comparisons do not chain; join them with `and`"},
    {NULL, "? if", "*", "choose between values with `where(condition, a, b)`"},
    {NULL, ";", "=", "give it a value"},
    {NULL, "import const fn kernel", "let", "a `}` may be missing before this"},
    {NULL,
     "import const fn kernel let var if else for in unroll while parallel scratch break continue "
     "return assert require and or not true false none inf nan",
     "name", "this word is reserved"},
};

static const char *likely_fix(const Mistake *mistake) {
    for (int i = 0; i < COUNT_OF(fixes); i++)
        if ((!fixes[i].previous || is_among(mistake->previous, fixes[i].previous)) &&
            (!fixes[i].found || is_among(mistake->found, fixes[i].found)) &&
            (!fixes[i].expected || expects(mistake, fixes[i].expected)))
            return fixes[i].fix;
    return NULL;
}

static const char *token_text(const Reader *reader, Stretch token) {
    Arena *arena = &reader->context->arena;
    const char *text = reader->source->text + token.begin;
    if (token.end - token.begin > MAX_QUOTED && *text == '"')
        return "\"...\"";
    if (token.end - token.begin > MAX_QUOTED)
        return arena_printf(arena, "%.*s...", MAX_QUOTED, text);
    return arena_strndup(arena, text, (size_t)(token.end - token.begin));
}

static void report_mistake(Reader *reader, const Mistake *mistake) {
    ErrorList *errors = &reader->errors;
    Stretch token = reader->token, previous = reader->previous;
    Location after_previous = locate(reader, previous);
    after_previous.column += previous.end - previous.begin;
    const char *wanted = list_expected(&reader->context->arena, mistake);
    const char *fix = likely_fix(mistake);
    bool at_end = !*mistake->found;
    if (expects(mistake, ";") &&
        (at_end || token.line > previous.line || strcmp(mistake->found, "}") == 0))
        errors_add(errors, after_previous, "expected `;` at the end of the statement");
    else if (at_end)
        errors_add(errors, after_previous, "expected %s, found the end of the file", wanted);
    else
        errors_add(errors, locate(reader, token), "expected %s, found `%s`%s%s", wanted,
                   mistake->found, fix ? "\nhelp: " : "", fix ? fix : "");
}

// Once braces stop matching, what the parser finds says little about the source.
void report_syntax(Reader *reader, const char *const *expected, int count) {
    Mistake mistake = {token_text(reader, reader->token), token_text(reader, reader->previous),
                       expected, count};
    bool at_top = expects(&mistake, "kernel");
    if (reader->errors.count && (!*mistake.found || (at_top && reader->is_astray)))
        return;
    reader->is_astray = reader->is_astray || at_top;
    reader->errors.stops = expects(&mistake, "let") && is_among(mistake.found, "import fn kernel");
    report_mistake(reader, &mistake);
}
