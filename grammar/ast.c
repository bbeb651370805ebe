#include "grammar/ast.h"

#include <string.h>

const char *operator_text(Operator operation) {
#define OPERATOR_TEXT(name, text) text,
    static const char *const texts[] = {OPERATORS(OPERATOR_TEXT)};
    return texts[operation];
}

const char *expr_text(Arena *arena, const Expr *expr) {
    const char *source = expr->location.source->text;
    Text text = {.arena = arena};
    bool in_comment = false, after_gap = false;
    for (const char *at = source + expr->begin; at < source + expr->end; at++) {
        in_comment = *at == '#' || (in_comment && *at != '\n' && *at != '\r');
        bool is_gap = in_comment || strchr(" \t\r\n\f", *at);
        if (!is_gap && after_gap)
            text_append(&text, " ", 1);
        if (!is_gap)
            text_append(&text, at, 1);
        after_gap = is_gap;
    }
    return text_string(&text);
}

bool every_name(const Expr *expr, bool (*test)(const Expr *name, void *data), void *data) {
    if (expr->kind == EXPR_NAME)
        return test(expr, data);
    for (int i = expr->kind == EXPR_CALL ? 1 : 0; i < expr->operands.count; i++)
        if (!every_name(expr->operands.items[i], test, data))
            return false;
    return true;
}
