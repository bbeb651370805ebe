/* The tokens of the tile language. All memory comes from the arena, so an error may unwind. */
%option reentrant bison-bridge bison-locations prefix="tile_" extra-type="Reader *"
%option 8bit never-interactive nodefault warn
%option noyywrap noinput nounput noyyalloc noyyrealloc noyyfree

%{
#include "parser.h"

#include <math.h>

#define YYSTYPE TILE_STYPE
#define YYLTYPE TILE_LTYPE
#define YY_DECL static int scan(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, yyscan_t yyscanner)
#define YY_USER_ACTION *yylloc = advance(yyextra, yyleng);
#define YY_FATAL_ERROR(message) \
    context_fail(tile_get_extra(yyscanner)->context, (Location){0}, "internal: %s", message)

#define REPORT(...) errors_add(&yyextra->errors, locate(yyextra, *yylloc), __VA_ARGS__)
#define FAIL(...) do { REPORT(__VA_ARGS__); return TOKEN_TILE_error; } while (0)
#define NOT_A_COMMENT(opener) \
    REPORT("`" opener "` does not start a comment\nhelp: comments start with `#`")
#define UPDATE(name) yylval->operation = OPERATOR_##name; return TOKEN_UPDATE
#define WORD(token) \
    yylval->name = intern_name(&yyextra->context->arena, yyextra->names, yytext); return token

static Stretch advance(Reader *reader, int length) {
    int begin = reader->offset;
    reader->offset += length;
    return (Stretch){reader->line, begin - reader->line_offset + 1, begin, reader->offset};
}

static bool may_follow_operand(const Reader *reader) {
    return reader->token.end && !strchr(";,{}([", reader->source->text[reader->token.end - 1]);
}
%}

/* C's comments are errors, and are skipped so that their words cause no more. */
%x LINE_COMMENT BLOCK_COMMENT

DIGITS   [0-9]+
EXPONENT [eE][+-]?{DIGITS}
INTEGER  {DIGITS}|0[xX][0-9a-fA-F]+
FLOAT    {DIGITS}("."{DIGITS}{EXPONENT}?|{EXPONENT})
NAME     [A-Za-z_][A-Za-z0-9_]*
STRING   \"([^"\\\r\n]|\\[^\r\n])*

/* Text that is copied from a web page has these. */
NO_BREAK_SPACE \xC2\xA0

%%

([ \t\r\f]|{NO_BREAK_SPACE})+ |
#[^\r\n]*  ;
<*>\n {
    yyextra->line++;
    yyextra->line_offset = yyextra->offset;
    if (YY_START == LINE_COMMENT)
        BEGIN(INITIAL);
}
<BLOCK_COMMENT>"*/" BEGIN(INITIAL);
<LINE_COMMENT,BLOCK_COMMENT>. ;
<<EOF>>    { *yylloc = advance(yyextra, 0); return TOKEN_END; }

"and"      return TOKEN_AND;
"assert"   return TOKEN_ASSERT;
"break"    return TOKEN_BREAK;
"const"    return TOKEN_CONST;
"continue" return TOKEN_CONTINUE;
"else"     return TOKEN_ELSE;
"false"    return TOKEN_FALSE;
"fn"       return TOKEN_FN;
"for"      return TOKEN_FOR;
"if"       return TOKEN_IF;
"import"   return TOKEN_IMPORT;
"in"       return TOKEN_IN;
"inf"      return TOKEN_INF;
"kernel"   return TOKEN_KERNEL;
"let"      return TOKEN_LET;
"nan"      return TOKEN_NAN;
"none"     return TOKEN_NONE;
"not"      return TOKEN_NOT;
"or"       return TOKEN_OR;
"parallel" return TOKEN_PARALLEL;
"require"  return TOKEN_REQUIRE;
"return"   return TOKEN_RETURN;
"scratch"  return TOKEN_SCRATCH;
"true"     return TOKEN_TRUE;
"unroll"   return TOKEN_UNROLL;
"var"      return TOKEN_VAR;
"while"    return TOKEN_WHILE;

"by"       { WORD(TOKEN_BY); }
"inout"    { WORD(TOKEN_INOUT); }
"out"      { WORD(TOKEN_OUT); }
"with"     { WORD(TOKEN_WITH); }
{NAME} {
    if (yyleng > MAX_NAME_LENGTH)
        FAIL("this name is longer than the limit of %d characters", MAX_NAME_LENGTH);
    WORD(TOKEN_NAME);
}

{INTEGER} {
    yylval->number.is_float = false;
    if (!read_integer(yytext, &yylval->number.integer))
        FAIL("this integer does not fit in 64 bits");
    return TOKEN_NUMBER;
}
{FLOAT} {
    yylval->number.is_float = true;
    if (!read_float(yytext, &yylval->number.real))
        FAIL("this number is too large for any float\nhelp: infinity is `inf`");
    return TOKEN_NUMBER;
}
{DIGITS}"."[^.0-9] |
"."{DIGITS} FAIL("a float needs digits on both sides of its point\nhelp: write `1.0` or `0.5`");
({INTEGER}|{FLOAT}){NAME} {
    FAIL("this is not a number\nhelp: numbers have no suffixes; convert one with `f32(1.5)`");
}

{STRING}\" {
    yylval->string = arena_strndup(&yyextra->context->arena, yytext + 1, (size_t)yyleng - 2);
    return TOKEN_STRING;
}
{STRING}   FAIL("this string has no closing `\"` on its line");

"+="       { UPDATE(ADD); }
"-="       { UPDATE(SUB); }
"*="       { UPDATE(MUL); }
"/="       { UPDATE(DIV); }
"//="      { UPDATE(FLOOR_DIV); }
"%="       { UPDATE(MOD); }
"@="       { UPDATE(MATMUL); }
"&="       { UPDATE(BIT_AND); }
"|="       { UPDATE(BIT_OR); }
"^="       { UPDATE(BIT_XOR); }
"<<="      { UPDATE(SHL); }
">>="      { UPDATE(SHR); }

"("        return TOKEN_OPEN_PAREN;
")"        return TOKEN_CLOSE_PAREN;
"["        return TOKEN_OPEN_BRACKET;
"]"        return TOKEN_CLOSE_BRACKET;
"{"        return TOKEN_OPEN_BRACE;
"}"        return TOKEN_CLOSE_BRACE;
","        return TOKEN_COMMA;
";"        return TOKEN_SEMICOLON;
":"        return TOKEN_COLON;
"?"        return TOKEN_QUESTION;
"."        return TOKEN_DOT;
".."       return TOKEN_DOTS;
"="        return TOKEN_ASSIGN;
"=="       return TOKEN_EQ;
"!="       return TOKEN_NE;
"<"        return TOKEN_LT;
"<="       return TOKEN_LE;
">"        return TOKEN_GT;
">="       return TOKEN_GE;
"|"        return TOKEN_BAR;
"^"        return TOKEN_CARET;
"&"        return TOKEN_AMPERSAND;
"<<"       return TOKEN_SHL;
">>"       return TOKEN_SHR;
"+"        return TOKEN_PLUS;
"-"        return TOKEN_MINUS;
"*"        return TOKEN_STAR;
"/"        return TOKEN_SLASH;
"%"        return TOKEN_PERCENT;
"@"        return TOKEN_AT;
"~"        return TOKEN_TILDE;

"//" {
    if (may_follow_operand(yyextra))
        return TOKEN_SLASHES;
    NOT_A_COMMENT("//");
    BEGIN(LINE_COMMENT);
}
"/*"       { NOT_A_COMMENT("/*"); BEGIN(BLOCK_COMMENT); }
"&&"       FAIL("there is no operator `&&`\nhelp: write `and`");
"||"       FAIL("there is no operator `||`\nhelp: write `or`");
"!"        FAIL("there is no operator `!`\nhelp: write `not`");
"**"       FAIL("there is no operator `**`\nhelp: write `pow(x, y)`");
"++"       FAIL("there is no operator `++`\nhelp: write `x += 1;`");
"->"       FAIL("unexpected `->`\nhelp: an `fn` declares no types");
"..."      FAIL("unexpected `...`\nhelp: a range is `lo..hi`, and a whole axis is `:`");
"'"        FAIL("unexpected `'`\nhelp: strings take double quotes");
[!-~]      FAIL("unexpected character `%s`", yytext);
[\x80-\xFF] FAIL("unexpected non-ASCII character\nhelp: only comments and strings may have them");
.          FAIL("unexpected control character 0x%02X", yytext[0]);

%%

int tile_lex(TILE_STYPE *value, Stretch *stretch, void *scanner) {
    int token = scan(value, stretch, scanner);
    Reader *reader = tile_get_extra(scanner);
    reader->previous = reader->token;
    reader->token = *stretch;
    return token;
}

// flex rescans a token at each NUL in it, which would take quadratic time.
static void reject_nul(Context *context, const Source *source) {
    Location location = {source, 1, 1};
    for (const char *at = source->text; at < source->text + source->length; at++) {
        if (!*at)
            context_fail(context, location, "this is not UTF-8 text: it holds a NUL byte");
        location.line += *at == '\n';
        location.column = *at == '\n' ? 1 : location.column + 1;
    }
}

DeclarationList parse_source(Context *context, NameTable *names, const Source *source) {
    reject_nul(context, source);
    Reader reader = {.context = context, .names = names, .source = source, .line = 1};
    reader.errors.context = context;
    yyscan_t scanner;
    tile_lex_init_extra(&reader, &scanner);
    tile__scan_bytes(source->text, (int)source->length, scanner);
    tile_parse(scanner, &reader);
    errors_finish(&reader.errors);
    return reader.declarations;
}

void *tile_alloc(yy_size_t size, yyscan_t scanner) {
    return arena_alloc(&tile_get_extra(scanner)->context->arena, 1, size);
}

// Only a scanner that reads a stream or stacks buffers grows its memory.
void *tile_realloc(void *memory, yy_size_t size, yyscan_t scanner) {
    return NULL;
}

void tile_free(void *memory, yyscan_t scanner) {}
