// The syntax tree of one file.
#ifndef TILEC_GRAMMAR_AST_H
#define TILEC_GRAMMAR_AST_H

#include "grammar/names.h"
#include "support/context.h"
#include "support/text.h"
#include "support/vec.h"

#include <stdbool.h>
#include <stdint.h>

// Bounds every recursion over the tree. Each link of an operator chain is a level.
enum { MAX_NESTING = 256 };

// clang-format off
#define OPERATORS(X)                                                                  \
    X(OR, "or") X(AND, "and") X(NOT, "not")                                           \
    X(EQ, "==") X(NE, "!=") X(LT, "<") X(LE, "<=") X(GT, ">") X(GE, ">=")             \
    X(BIT_OR, "|") X(BIT_XOR, "^") X(BIT_AND, "&") X(SHL, "<<") X(SHR, ">>")          \
    X(ADD, "+") X(SUB, "-") X(MUL, "*") X(DIV, "/") X(FLOOR_DIV, "//") X(MOD, "%")    \
    X(MATMUL, "@") X(NEGATE, "-") X(INVERT, "~")
// clang-format on

#define OPERATOR_ENUM(name, text) OPERATOR_##name,
typedef enum { OPERATORS(OPERATOR_ENUM) OPERATOR_COUNT } Operator;

typedef struct Expr Expr;
typedef struct Statement Statement;
typedef VEC(Expr *) ExprList;
typedef VEC(Statement *) StatementList;

typedef enum {
    EXPR_INTEGER,   // .integer
    EXPR_FLOAT,     // .real
    EXPR_BOOL,      // .integer
    EXPR_STRING,    // .string
    EXPR_NAME,      // .name
    EXPR_NONE,      // the subscript `none`
    EXPR_WHOLE,     // the subscript `:`
    EXPR_OPERATION, // .operation, on one or two operands
    EXPR_RANGE,     // operands: start, end and perhaps step
    EXPR_CALL,      // operands: the callee, then the arguments
    EXPR_SUBSCRIPT, // operands: what is subscripted, then the subscripts
    EXPR_MEMBER,    // .name, of one operand
} ExprKind;

struct Expr {
    ExprKind kind;
    int depth;
    Location location; // of an operation's operator, or else of the first token
    int begin, end;    // bytes of the source
    const Name *label; // of an argument or hint written `label = value`
    ExprList operands;
    union {
        uint64_t integer;
        double real;
        const char *string;
        const Name *name;
        Operator operation;
    };
};

typedef enum { DIRECTION_IN, DIRECTION_OUT, DIRECTION_INOUT } Direction;

// Whatever introduces a name: a parameter, a variable or a loop's position.
typedef struct Binder {
    const Name *name;
    Location location;
    Expr *type;  // a name, a subscripted name or NULL
    Expr *value; // a default, what a loop runs over, or NULL
    Direction direction;
    bool is_optional;
} Binder;
typedef VEC(Binder *) BinderList;

typedef enum {
    STATEMENT_LET,      // .declaration
    STATEMENT_VAR,      // .declaration
    STATEMENT_ASSIGN,   // .assignment
    STATEMENT_UPDATE,   // .update
    STATEMENT_IF,       // .branch
    STATEMENT_WHILE,    // .branch
    STATEMENT_FOR,      // .loop
    STATEMENT_UNROLL,   // .loop
    STATEMENT_PARALLEL, // .parallel
    STATEMENT_SCRATCH,  // .scratch
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_RETURN,     // .values
    STATEMENT_ASSERT,     // .values: the condition and perhaps a message
    STATEMENT_REQUIRE,    // .expr
    STATEMENT_EXPRESSION, // .expr
} StatementKind;

struct Statement {
    StatementKind kind;
    Location location;
    union {
        struct {
            BinderList names;
            ExprList values;
        } declaration;
        struct {
            ExprList targets, values;
        } assignment;
        struct {
            Expr *target, *value;
            Operator operation;
        } update;
        struct {
            Expr *condition;
            StatementList body, otherwise;
        } branch;
        struct {
            Binder *position;
            StatementList body;
        } loop;
        struct {
            BinderList positions;
            ExprList hints;
            StatementList body;
        } parallel;
        Binder *scratch;
        ExprList values;
        Expr *expr;
    };
};

typedef enum {
    DECLARATION_IMPORT,
    DECLARATION_CONST,
    DECLARATION_FN,
    DECLARATION_KERNEL
} DeclarationKind;

typedef struct Declaration {
    DeclarationKind kind;
    Location location;
    const Name *name; // NULL for an import
    Expr *value;      // of a const, or an import's string
    BinderList compile_time_parameters, parameters;
    StatementList body;
} Declaration;
typedef VEC(Declaration *) DeclarationList;

const char *operator_text(Operator operation);

// The expression as it was written, on one line and without comments.
const char *expr_text(Arena *arena, const Expr *expr);

// Whether `test` holds for each name that the expression reads, callees aside. It stops at the
// first for which it does not.
bool every_name(const Expr *expr, bool (*test)(const Expr *name, void *data), void *data);

void print_declarations(Text *text, DeclarationList declarations);

#endif
