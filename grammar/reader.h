// What the lexer, the parser and the wording of their errors share.
#ifndef TILEC_GRAMMAR_READER_H
#define TILEC_GRAMMAR_READER_H

#include "grammar/parse.h"
#include "support/error_list.h"

// A run of source bytes, and the line and column at which it begins.
typedef struct Stretch {
    int line, column, begin, end;
} Stretch;

typedef struct Reader {
    Context *context;
    NameTable *names;
    const Source *source;
    int offset, line, line_offset; // how far the lexer has come
    Stretch token, previous;       // the last two tokens
    DeclarationList declarations;
    ErrorList errors;
    bool is_astray; // whether the last thing at the top level was not a declaration
} Reader;

static inline Location locate(const Reader *reader, Stretch stretch) {
    return (Location){reader->source, stretch.line, stretch.column};
}

// Reports the last token. `expected` has the grammar's names for the tokens that could stand there.
void report_syntax(Reader *reader, const char *const *expected, int count);

#endif
