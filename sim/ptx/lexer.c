// Splits PTX text into tokens, on demand.
#include "sim/ptx/parser.h"

#include <errno.h>
#include <stdlib.h>

void sim_refuse(Parser *p, const char *format, ...) {
    if (!p->report->failure)
        p->report->failure = FAILURE_INVALID_PTX;
    sim_report(p->report, "PTX line %d: ", p->statement_line);
    va_list arguments;
    va_start(arguments, format);
    sim_vreport(p->report, format, arguments);
    va_end(arguments);
    longjmp(p->on_failure, 1);
}

void sim_unexpected(Parser *p, const char *wanted) {
    p->statement_line = p->token.line;
    if (p->token.kind == TOKEN_END)
        sim_refuse(p, "expected %s, found the end of the text", wanted);
    sim_refuse(p, "expected %s, found '%.*s'", wanted, WORD_ARGS(p->token.text));
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_word_char(char c) {
    bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    return is_letter || is_digit(c) || c == '_' || c == '$' || c == '%' || c == '.';
}

static const char *skip_blanks(Parser *p, const char *c, Word *position) {
    static const char marker[] = "// at ";
    for (;;) {
        const char *end = c + strspn(c, " \t\r\n");
        if (c[0] == '/' && c[1] == '/') {
            end = c + strcspn(c, "\n");
            if (strncmp(c, marker, strlen(marker)) == 0)
                *position = (Word){c + strlen(marker), (int)(end - c - strlen(marker))};
        } else if (c[0] == '/' && c[1] == '*') {
            const char *close = strstr(c + 2, "*/");
            end = close ? close + 2 : c + strlen(c);
        }
        if (end == c)
            return c;
        for (; c < end; c++)
            p->line += *c == '\n';
    }
}

static const char *word_end(const char *c) {
    while (is_word_char(*c) || (c[0] == ':' && c[1] == ':'))
        c += *c == ':' ? 2 : 1;
    return c;
}

static const char *number_end(const char *start) {
    const char *end = word_end(start);
    bool has_exponent = (end[-1] == 'e' || end[-1] == 'E') && (*end == '-' || *end == '+') &&
                        start + strspn(start, "0123456789.") == end - 1;
    return has_exponent ? word_end(end + 1) : end;
}

Token sim_advance(Parser *p) {
    Token left = p->token;
    Word position = {0};
    const char *start = skip_blanks(p, p->cursor, &position), *end = start + 1;
    p->token = (Token){.kind = TOKEN_MARK, .line = p->line, .position = position};
    if (!*start) {
        p->token.kind = TOKEN_END;
        end = start;
    } else if (is_digit(*start)) {
        p->token.kind = TOKEN_NUMBER;
        end = number_end(start);
    } else if (is_word_char(*start)) {
        p->token.kind = TOKEN_WORD;
        end = word_end(start);
    } else if (*start == '"' && end[strcspn(end, "\"\n")] == '"') {
        p->token.kind = TOKEN_STRING;
        end += strcspn(end, "\"") + 1;
    }
    p->token.text = (Word){start, (int)(end - start)};
    p->cursor = end;
    return left;
}

bool sim_accept(Parser *p, const char *text) {
    if (!word_is(p->token.text, text))
        return false;
    sim_advance(p);
    return true;
}

void sim_expect(Parser *p, const char *text) {
    if (!sim_accept(p, text))
        sim_unexpected(p, arena_printf(&p->scratch, "'%s'", text));
}

Word sim_expect_name(Parser *p) {
    if (p->token.kind != TOKEN_WORD || p->token.text.chars[0] == '.')
        sim_unexpected(p, "a name");
    return sim_advance(p).text;
}

// Returns where the literal ends.
static const char *read_literal(Word text, Literal *literal) {
    char *end;
    int prefix = text.chars[0] == '0' && text.length > 2 ? text.chars[1] | 0x20 : 0;
    if ((prefix == 'f' && text.length == 10) || (prefix == 'd' && text.length == 18)) {
        literal->kind = prefix == 'f' ? LITERAL_F32 : LITERAL_F64;
        literal->bits = strtoull(text.chars + 2, &end, 16);
        return end;
    }
    literal->kind = LITERAL_INTEGER;
    literal->bits =
        prefix == 'b' ? strtoull(text.chars + 2, &end, 2) : strtoull(text.chars, &end, 0);
    if (*end == '.' || *end == 'e' || *end == 'E') {
        double value = strtod(text.chars, &end);
        literal->kind = LITERAL_F64;
        memcpy(&literal->bits, &value, sizeof value);
    }
    return end + (*end == 'U');
}

Literal sim_expect_literal(Parser *p) {
    bool negative = sim_accept(p, "-");
    Word text = p->token.text;
    Literal literal;
    errno = 0;
    if (p->token.kind != TOKEN_NUMBER || read_literal(text, &literal) != text.chars + text.length ||
        errno)
        sim_unexpected(p, "a number");
    sim_advance(p);
    if (negative && literal.kind == LITERAL_INTEGER)
        literal.bits = -literal.bits;
    else if (negative)
        literal.bits ^= 1ULL << (literal.kind == LITERAL_F32 ? 31 : 63);
    return literal;
}

uint32_t sim_expect_count(Parser *p) {
    Literal literal = sim_expect_literal(p);
    if (literal.kind != LITERAL_INTEGER || literal.bits > INT32_MAX)
        sim_refuse(p, "expected a whole number below 2^31");
    return (uint32_t)literal.bits;
}
