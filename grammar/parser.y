/* The grammar of the tile language: LALR(1), with no conflicts and no precedence declarations. */
%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {tile_}
%define api.token.prefix {TOKEN_}
%define api.location.type {Stretch}
%define parse.error custom
%define parse.lac full
%locations
%param {void *scanner}
%parse-param {Reader *reader}

%code requires {
#include "grammar/reader.h"
}

%code provides {
int tile_lex(TILE_STYPE *value, Stretch *stretch, void *scanner);
}

%code {
#include <math.h>

// The stack never grows, so unwinding leaks nothing. No level of nesting takes ten entries.
#define YYINITDEPTH (10 * MAX_NESTING)
#define YYMAXDEPTH YYINITDEPTH
#define YYMALLOC(size) NULL
#define YYFREE(memory) (void)(memory)

#define YYLLOC_DEFAULT(whole, parts, count)                \
    do {                                                   \
        (whole) = YYRHSLOC(parts, (count) ? 1 : 0);        \
        (whole).end = YYRHSLOC(parts, count).end;          \
    } while (0)

#define ARENA (&reader->context->arena)
#define NEW(Type, at, ...) \
    arena_copy(ARENA, &(Type){.location = locate(reader, at), __VA_ARGS__}, 1, sizeof(Type))
#define STATEMENT(name, at, ...) NEW(Statement, at, .kind = STATEMENT_##name, __VA_ARGS__)
#define DECLARATION(name, at, ...) NEW(Declaration, at, .kind = DECLARATION_##name, __VA_ARGS__)
#define LEAF(name, at, ...) \
    NEW(Expr, at, .kind = EXPR_##name, .begin = (at).begin, .end = (at).end, __VA_ARGS__)
#define EMPTY(list) ((list) = (__typeof__(list)){0})
#define FIRST(list, item) do { EMPTY(list); VEC_PUSH(ARENA, list, item); } while (0)
#define NEXT(list, before, item) do { (list) = (before); VEC_PUSH(ARENA, list, item); } while (0)

static void fail_nesting(Reader *reader, Location location) {
    reader->errors.stops = true;
    errors_add(&reader->errors, location,
               "this nests deeper than the limit of %d levels\nhelp: split it up with `let`",
               MAX_NESTING);
}

// With custom syntax errors, bison calls this only when its stack is full.
static void tile_error(const Stretch *at, void *scanner, Reader *reader, const char *message) {
    (void)scanner, (void)message;
    fail_nesting(reader, locate(reader, *at));
}

static Expr *adopt(Reader *reader, Expr *parent, Expr *operand) {
    VEC_PUSH(ARENA, parent->operands, operand);
    if (operand->depth >= parent->depth)
        parent->depth = operand->depth + 1;
    if (parent->depth > MAX_NESTING)
        fail_nesting(reader, parent->location);
    return parent;
}

static Expr *adopt_all(Reader *reader, Expr *parent, Expr *first, ExprList rest) {
    adopt(reader, parent, first);
    VEC_EACH (operand, rest)
        adopt(reader, parent, *operand);
    return parent;
}

static Expr *unary(Reader *reader, Stretch whole, Operator operation, Expr *operand) {
    return adopt(reader, LEAF(OPERATION, whole, .operation = operation), operand);
}

static Expr *binary(Reader *reader, Stretch whole, Expr *left, Operator operation, Stretch at,
                    Expr *right) {
    Expr *expr = unary(reader, whole, operation, left);
    expr->location = locate(reader, at);
    return adopt(reader, expr, right);
}
}

%union {
    struct {
        bool is_float;
        union {
            uint64_t integer;
            double real;
        };
    } number;
    const char *string;
    const Name *name;
    Operator operation;
    Expr *expr;
    ExprList exprs;
    Binder *binder;
    BinderList binders;
    Statement *statement;
    StatementList statements;
    Declaration *declaration;
}

%token END 0 "end of file"
%token <name> NAME "name" BY "by" INOUT "inout" OUT "out" WITH "with"
%token <number> NUMBER "number"
%token <string> STRING "string"
%token <operation> UPDATE "update"
%token KERNEL "kernel" FN "fn" CONST "const" IMPORT "import"
%token LET "let" VAR "var" IF "if" ELSE "else" FOR "for" IN "in" UNROLL "unroll" WHILE "while"
%token PARALLEL "parallel" SCRATCH "scratch" BREAK "break" CONTINUE "continue" RETURN "return"
%token ASSERT "assert" REQUIRE "require" AND "and" OR "or" NOT "not"
%token TRUE "true" FALSE "false" NONE "none" INF "inf" NAN "nan"
%token ASSIGN "=" COLON ":" COMMA "," SEMICOLON ";" QUESTION "?" DOT "." DOTS ".."
%token OPEN_PAREN "(" CLOSE_PAREN ")" OPEN_BRACKET "[" CLOSE_BRACKET "]"
%token OPEN_BRACE "{" CLOSE_BRACE "}"
%token EQ "==" NE "!=" LT "<" LE "<=" GT ">" GE ">=" BAR "|" CARET "^" AMPERSAND "&"
%token SHL "<<" SHR ">>" PLUS "+" MINUS "-" STAR "*" SLASH "/" SLASHES "//" PERCENT "%" AT "@"
%token TILDE "~"

%type <name> word
%type <operation> comparer shifter adder multiplier
%type <expr> value range expr conjunction negation comparison bit_or bit_xor bit_and shift sum
%type <expr> product prefixed postfixed primary atom reference string type default argument
%type <expr> labelled subscript
%type <exprs> values arguments argument_list subscripts subscript_list hints hint_list
%type <binder> untyped typed variable position compile_time_parameter parameter directed
%type <binders> variables positions fn_parameters fn_parameter_list parameters parameter_list
%type <binders> compile_time_parameters compile_time_list
%type <statement> statement if
%type <statements> block statements else
%type <declaration> declaration

%%

/* After an error, parsing resumes at the next `;`, brace or declaration. The tree is not used. */
file
    : %empty
    | file declaration
        { VEC_PUSH(ARENA, reader->declarations, $2); reader->is_astray = false; }
    | file error
    | file error block                   { (void)$3; }
    ;
declaration
    : "import" string ";"                { $$ = DECLARATION(IMPORT, @2, .value = $2); }
    | "const" word "=" value ";"         { $$ = DECLARATION(CONST, @2, .name = $2, .value = $4); }
    | "fn" word "(" fn_parameters ")" block
        { $$ = DECLARATION(FN, @2, .name = $2, .parameters = $4, .body = $6); }
    | "kernel" word compile_time_parameters "(" parameters ")" block
        { $$ = DECLARATION(KERNEL, @2, .name = $2, .compile_time_parameters = $3,
                           .parameters = $5, .body = $7); }
    ;

word: NAME | "by" | "inout" | "out" | "with";
comma: %empty | ",";

untyped: word                            { $$ = NEW(Binder, @1, .name = $1); };
typed: untyped ":" type                  { $$ = $1; $$->type = $3; };
type
    : reference
    | reference "[" subscripts "]"       { $$ = adopt_all(reader, LEAF(SUBSCRIPT, @$), $1, $3); }
    ;

fn_parameters
    : %empty                             { EMPTY($$); }
    | fn_parameter_list comma
    ;
fn_parameter_list
    : untyped                            { FIRST($$, $1); }
    | fn_parameter_list "," untyped      { NEXT($$, $1, $3); }
    ;

compile_time_parameters
    : %empty                             { EMPTY($$); }
    | "<" compile_time_list comma ">"    { $$ = $2; }
    ;
compile_time_list
    : compile_time_parameter                       { FIRST($$, $1); }
    | compile_time_list "," compile_time_parameter { NEXT($$, $1, $3); }
    ;
compile_time_parameter
    : untyped ":" reference              { $$ = $1; $$->type = $3; }
    | untyped ":" reference "=" default  { $$ = $1; $$->type = $3; $$->value = $5; }
    ;
/* Not any expression, since `>` would continue it. */
default
    : atom
    | "-" atom                           { $$ = unary(reader, @$, OPERATOR_NEGATE, $2); }
    ;

parameters
    : %empty                             { EMPTY($$); }
    | parameter_list comma
    ;
parameter_list
    : parameter                          { FIRST($$, $1); }
    | parameter_list "," parameter       { NEXT($$, $1, $3); }
    ;
parameter
    : directed
    | directed "?"                       { $$ = $1; $$->is_optional = true; }
    | directed "=" expr                  { $$ = $1; $$->value = $3; }
    ;
directed
    : typed
    | "out" typed                        { (void)$1; $$ = $2; $$->direction = DIRECTION_OUT; }
    | "inout" typed                      { (void)$1; $$ = $2; $$->direction = DIRECTION_INOUT; }
    ;

block
    : "{" statements "}"                 { $$ = $2; }
    | "{" statements error "}"           { $$ = $2; yyerrok; }
    ;
statements
    : %empty                             { EMPTY($$); }
    | statements statement               { NEXT($$, $1, $2); }
    | statements error ";"               { $$ = $1; yyerrok; }
    | statements error block else        { $$ = $1; (void)$3, (void)$4; }
    ;
statement
    : "let" variables comma "=" values comma ";"
        { $$ = STATEMENT(LET, @1, .declaration = {$2, $5}); }
    | "var" variables comma "=" values comma ";"
        { $$ = STATEMENT(VAR, @1, .declaration = {$2, $5}); }
    | values comma "=" values comma ";"  { $$ = STATEMENT(ASSIGN, @3, .assignment = {$1, $4}); }
    | value UPDATE value ";"             { $$ = STATEMENT(UPDATE, @2, .update = {$1, $3, $2}); }
    | value ";"                          { $$ = STATEMENT(EXPRESSION, @1, .expr = $1); }
    | if
    | "while" expr block                 { $$ = STATEMENT(WHILE, @1, .branch = {$2, $3, {0}}); }
    | "for" position block               { $$ = STATEMENT(FOR, @1, .loop = {$2, $3}); }
    | "unroll" "for" position block      { $$ = STATEMENT(UNROLL, @1, .loop = {$3, $4}); }
    | "parallel" positions hints block   { $$ = STATEMENT(PARALLEL, @1, .parallel = {$2, $3, $4}); }
    | "parallel" positions "," hints block
        { $$ = STATEMENT(PARALLEL, @1, .parallel = {$2, $4, $5}); }
    | "scratch" typed ";"                { $$ = STATEMENT(SCRATCH, @1, .scratch = $2); }
    | "break" ";"                        { $$ = STATEMENT(BREAK, @1); }
    | "continue" ";"                     { $$ = STATEMENT(CONTINUE, @1); }
    | "return" ";"                       { $$ = STATEMENT(RETURN, @1); }
    | "return" values comma ";"          { $$ = STATEMENT(RETURN, @1, .values = $2); }
    | "require" expr ";"                 { $$ = STATEMENT(REQUIRE, @1, .expr = $2); }
    | "assert" expr ";"                  { $$ = STATEMENT(ASSERT, @1); FIRST($$->values, $2); }
    | "assert" expr "," string ";"
        { $$ = STATEMENT(ASSERT, @1); FIRST($$->values, $2); VEC_PUSH(ARENA, $$->values, $4); }
    ;
if: "if" expr block else                 { $$ = STATEMENT(IF, @1, .branch = {$2, $3, $4}); };
else
    : %empty                             { EMPTY($$); }
    | "else" block                       { $$ = $2; }
    | "else" if                          { FIRST($$, $2); }
    ;

variable: untyped | typed;
variables
    : variable                           { FIRST($$, $1); }
    | variables "," variable             { NEXT($$, $1, $3); }
    ;
position: untyped "in" value             { $$ = $1; $$->value = $3; };
positions
    : position                           { FIRST($$, $1); }
    | positions "," position             { NEXT($$, $1, $3); }
    ;
hints
    : %empty                             { EMPTY($$); }
    | "with" "(" ")"                     { (void)$1; EMPTY($$); }
    | "with" "(" hint_list comma ")"     { (void)$1; $$ = $3; }
    ;
hint_list
    : labelled                           { FIRST($$, $1); }
    | hint_list "," labelled             { NEXT($$, $1, $3); }
    ;

values
    : value                              { FIRST($$, $1); }
    | values "," value                   { NEXT($$, $1, $3); }
    ;
value: expr | range;
range
    : expr ".." expr       { $$ = adopt(reader, adopt(reader, LEAF(RANGE, @$), $1), $3); }
    | expr ".." expr "by" expr
        { (void)$4; $$ = adopt(reader, adopt(reader, adopt(reader, LEAF(RANGE, @$), $1), $3), $5); }
    ;

expr
    : conjunction
    | expr "or" conjunction              { $$ = binary(reader, @$, $1, OPERATOR_OR, @2, $3); }
    ;
conjunction
    : negation
    | conjunction "and" negation         { $$ = binary(reader, @$, $1, OPERATOR_AND, @2, $3); }
    ;
negation
    : comparison
    | "not" negation                     { $$ = unary(reader, @$, OPERATOR_NOT, $2); }
    ;
comparison
    : bit_or
    | bit_or comparer bit_or             { $$ = binary(reader, @$, $1, $2, @2, $3); }
    ;
bit_or
    : bit_xor
    | bit_or "|" bit_xor                 { $$ = binary(reader, @$, $1, OPERATOR_BIT_OR, @2, $3); }
    ;
bit_xor
    : bit_and
    | bit_xor "^" bit_and                { $$ = binary(reader, @$, $1, OPERATOR_BIT_XOR, @2, $3); }
    ;
bit_and
    : shift
    | bit_and "&" shift                  { $$ = binary(reader, @$, $1, OPERATOR_BIT_AND, @2, $3); }
    ;
shift
    : sum
    | shift shifter sum                  { $$ = binary(reader, @$, $1, $2, @2, $3); }
    ;
sum
    : product
    | sum adder product                  { $$ = binary(reader, @$, $1, $2, @2, $3); }
    ;
product
    : prefixed
    | product multiplier prefixed        { $$ = binary(reader, @$, $1, $2, @2, $3); }
    ;
prefixed
    : postfixed
    | "-" prefixed                       { $$ = unary(reader, @$, OPERATOR_NEGATE, $2); }
    | "~" prefixed                       { $$ = unary(reader, @$, OPERATOR_INVERT, $2); }
    ;
postfixed
    : primary
    | postfixed "(" arguments ")"        { $$ = adopt_all(reader, LEAF(CALL, @$), $1, $3); }
    | postfixed "[" subscripts "]"       { $$ = adopt_all(reader, LEAF(SUBSCRIPT, @$), $1, $3); }
    | postfixed "." word                 { $$ = adopt(reader, LEAF(MEMBER, @$, .name = $3), $1); }
    ;
primary
    : atom
    | string
    | "none"                             { $$ = LEAF(NONE, @1); }
    ;
atom
    : reference
    | NUMBER                             { $$ = $1.is_float ? LEAF(FLOAT, @1, .real = $1.real)
                                                  : LEAF(INTEGER, @1, .integer = $1.integer); }
    | "inf"                              { $$ = LEAF(FLOAT, @1, .real = INFINITY); }
    | "nan"                              { $$ = LEAF(FLOAT, @1, .real = NAN); }
    | "true"                             { $$ = LEAF(BOOL, @1, .integer = 1); }
    | "false"                            { $$ = LEAF(BOOL, @1, .integer = 0); }
    | "(" value ")"                      { $$ = $2; }
    ;
reference: word                          { $$ = LEAF(NAME, @1, .name = $1); };
string: STRING                           { $$ = LEAF(STRING, @1, .string = $1); };

comparer
    : "==" { $$ = OPERATOR_EQ; } | "<" { $$ = OPERATOR_LT; } | "<=" { $$ = OPERATOR_LE; }
    | "!=" { $$ = OPERATOR_NE; } | ">" { $$ = OPERATOR_GT; } | ">=" { $$ = OPERATOR_GE; }
    ;
shifter: "<<" { $$ = OPERATOR_SHL; } | ">>" { $$ = OPERATOR_SHR; };
adder: "+" { $$ = OPERATOR_ADD; } | "-" { $$ = OPERATOR_SUB; };
multiplier
    : "*" { $$ = OPERATOR_MUL; } | "/" { $$ = OPERATOR_DIV; } | "//" { $$ = OPERATOR_FLOOR_DIV; }
    | "%" { $$ = OPERATOR_MOD; } | "@" { $$ = OPERATOR_MATMUL; }
    ;

arguments
    : %empty                             { EMPTY($$); }
    | argument_list comma
    ;
argument_list
    : argument                           { FIRST($$, $1); }
    | argument_list "," argument         { NEXT($$, $1, $3); }
    ;
argument: value | labelled;
labelled: word "=" value                 { $$ = $3; $$->label = $1; };

subscripts
    : %empty                             { EMPTY($$); }
    | subscript_list comma
    ;
subscript_list
    : subscript                          { FIRST($$, $1); }
    | subscript_list "," subscript       { NEXT($$, $1, $3); }
    ;
subscript
    : value
    | ":"                                { $$ = LEAF(WHOLE, @1); }
    ;

%%

static int yyreport_syntax_error(const yypcontext_t *state, void *scanner, Reader *reader) {
    (void)scanner;
    yysymbol_kind_t symbols[YYNTOKENS];
    const char *expected[YYNTOKENS];
    int count = yypcontext_expected_tokens(state, symbols, YYNTOKENS);
    for (int i = 0; i < count; i++)
        expected[i] = yysymbol_name(symbols[i]);
    report_syntax(reader, expected, count);
    return 0;
}
