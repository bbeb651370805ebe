// The syntax tree as text: a line for each statement, with expressions in prefix form.
#include "grammar/ast.h"

static void print_expr(Text *text, const Expr *expr);

static void print_exprs(Text *text, ExprList exprs) {
    VEC_EACH (expr, exprs)
        print_expr(text, *expr);
}

static const char *expr_head(Arena *arena, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_NAME: return expr->name->text;
    case EXPR_STRING: return arena_printf(arena, "\"%s\"", expr->string);
    case EXPR_WHOLE: return ":";
    case EXPR_OPERATION: return operator_text(expr->operation);
    case EXPR_RANGE: return "range";
    case EXPR_CALL: return "call";
    case EXPR_SUBSCRIPT: return "subscript";
    case EXPR_MEMBER: return arena_printf(arena, ".%s", expr->name->text);
    default: return expr_text(arena, expr);
    }
}

static void print_expr(Text *text, const Expr *expr) {
    text_printf(text, " ");
    if (expr->label)
        text_printf(text, "%s=", expr->label->text);
    text_printf(text, expr->operands.count ? "(%s" : "%s", expr_head(text->arena, expr));
    print_exprs(text, expr->operands);
    if (expr->operands.count)
        text_printf(text, ")");
}

static void print_binder(Text *text, const Binder *binder, const char *before_value) {
    static const char *const directions[] = {"", "out ", "inout "};
    text_printf(text, " %s%s", directions[binder->direction], binder->name->text);
    if (binder->type) {
        text_printf(text, ":");
        print_expr(text, binder->type);
    }
    if (binder->is_optional)
        text_printf(text, "?");
    if (binder->value) {
        text_printf(text, " %s", before_value);
        print_expr(text, binder->value);
    }
}

static void print_binders(Text *text, BinderList binders, const char *before_value) {
    for (int i = 0; i < binders.count; i++) {
        if (i)
            text_printf(text, ",");
        print_binder(text, binders.items[i], before_value);
    }
}

static void start_line(Text *text, int level, const char *word) {
    text_printf(text, "\n%*s%s", 2 * level, "", word);
}

static void print_statement(Text *text, const Statement *statement, int level);

static void print_body(Text *text, StatementList body, int level) {
    VEC_EACH (statement, body)
        print_statement(text, *statement, level + 1);
}

static void print_statement(Text *text, const Statement *statement, int level) {
    static const char *const words[] = {
        [STATEMENT_LET] = "let",
        [STATEMENT_VAR] = "var",
        [STATEMENT_ASSIGN] = "assign",
        [STATEMENT_UPDATE] = "update",
        [STATEMENT_IF] = "if",
        [STATEMENT_WHILE] = "while",
        [STATEMENT_FOR] = "for",
        [STATEMENT_UNROLL] = "unroll for",
        [STATEMENT_PARALLEL] = "parallel",
        [STATEMENT_SCRATCH] = "scratch",
        [STATEMENT_BREAK] = "break",
        [STATEMENT_CONTINUE] = "continue",
        [STATEMENT_RETURN] = "return",
        [STATEMENT_ASSERT] = "assert",
        [STATEMENT_REQUIRE] = "require",
        [STATEMENT_EXPRESSION] = "do",
    };
    start_line(text, level, words[statement->kind]);
    switch (statement->kind) {
    case STATEMENT_LET:
    case STATEMENT_VAR:
        print_binders(text, statement->declaration.names, "=");
        text_printf(text, " =");
        print_exprs(text, statement->declaration.values);
        break;
    case STATEMENT_ASSIGN:
        print_exprs(text, statement->assignment.targets);
        text_printf(text, " =");
        print_exprs(text, statement->assignment.values);
        break;
    case STATEMENT_UPDATE:
        print_expr(text, statement->update.target);
        text_printf(text, " %s=", operator_text(statement->update.operation));
        print_expr(text, statement->update.value);
        break;
    case STATEMENT_IF:
    case STATEMENT_WHILE:
        print_expr(text, statement->branch.condition);
        print_body(text, statement->branch.body, level);
        if (statement->branch.otherwise.count)
            start_line(text, level, "else");
        print_body(text, statement->branch.otherwise, level);
        break;
    case STATEMENT_FOR:
    case STATEMENT_UNROLL:
        print_binder(text, statement->loop.position, "in");
        print_body(text, statement->loop.body, level);
        break;
    case STATEMENT_PARALLEL:
        print_binders(text, statement->parallel.positions, "in");
        if (statement->parallel.hints.count)
            text_printf(text, " with");
        print_exprs(text, statement->parallel.hints);
        print_body(text, statement->parallel.body, level);
        break;
    case STATEMENT_SCRATCH: print_binder(text, statement->scratch, "="); break;
    case STATEMENT_RETURN:
    case STATEMENT_ASSERT: print_exprs(text, statement->values); break;
    case STATEMENT_REQUIRE:
    case STATEMENT_EXPRESSION: print_expr(text, statement->expr); break;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE: break;
    }
}

static void print_parameters(Text *text, const char *word, BinderList parameters) {
    VEC_EACH (parameter, parameters) {
        start_line(text, 1, word);
        print_binder(text, *parameter, "=");
    }
}

void print_declarations(Text *text, DeclarationList declarations) {
    static const char *const words[] = {"import", "const", "fn", "kernel"};
    VEC_EACH (each, declarations) {
        const Declaration *declaration = *each;
        text_printf(text, "%s", words[declaration->kind]);
        if (declaration->name)
            text_printf(text, " %s", declaration->name->text);
        if (declaration->value)
            print_expr(text, declaration->value);
        print_parameters(text, "compile-time", declaration->compile_time_parameters);
        print_parameters(text, "parameter", declaration->parameters);
        print_body(text, declaration->body, 0);
        text_printf(text, "\n");
    }
}
