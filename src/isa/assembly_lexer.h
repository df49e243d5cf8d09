/* The tokens of assembly text, and errors that show the line and a caret.
 *
 * Only the first error is kept, and after it every token is the end. So a parser need check `failed` only before it
 * uses what it read as an index. */
#pragma once

#include "base/text.h"

typedef enum {
  SDLA_TOKEN_END,
  SDLA_TOKEN_NEWLINE, /* or a semicolon; a line that ends in one of , ( + - * / goes on */
  SDLA_TOKEN_WORD,    /* letters, digits, underscores and dots, starting with a letter or an underscore */
  SDLA_TOKEN_STRING,
  SDLA_TOKEN_NUMBER,
  SDLA_TOKEN_SYMBOL,
} sdla_token_kind;

typedef struct {
  sdla_token_kind kind;
  int32_t line;
  const char *start;
  size_t length;
} sdla_token;

/* For a language with named constants. */
typedef struct {
  int64_t (*integer)(void *context, const char *what); /* reads a constant expression */
  const char *(*word)(void *context); /* the format that the next token stands for, or NULL; takes nothing */
  void *context;
} sdla_lexer_constants;

/* A copy remembers a place in the text. */
typedef struct {
  sdla_arena *arena;
  sdla_error *error;
  const char *name, *text;
  sdla_token token; /* the next, not yet taken */
  bool failed;
  sdla_lexer_constants constants; /* all zeros for none */
} sdla_lexer;

/* Borrows the name and the text, which is terminated. */
sdla_lexer sdla_lexer_start(sdla_arena *arena, const char *name, const char *text, sdla_error *error);
void sdla_lexer_fail(sdla_lexer *lexer, sdla_token at, const char *format, ...) SDLA_PRINTF(3);
/* Fails with "expected WHAT", and what stands there instead. */
void sdla_lexer_fail_expecting(sdla_lexer *lexer, const char *what);

sdla_token sdla_lexer_take(sdla_lexer *lexer);
/* These look for a word or a symbol. */
bool sdla_token_is(sdla_token token, const char *spelling);
bool sdla_lexer_accept(sdla_lexer *lexer, const char *spelling);
void sdla_lexer_expect(sdla_lexer *lexer, const char *spelling);
/* Whether the token after the next is this one. */
bool sdla_lexer_then_comes(const sdla_lexer *lexer, const char *spelling);

/* A word, or a quoted string, copied to the arena. */
const char *sdla_lexer_name(sdla_lexer *lexer, const char *what);
/* Decimal or hexadecimal, with its sign. Gives `lowest` after an error. */
int64_t sdla_lexer_digits(sdla_lexer *lexer, const char *what, int64_t lowest, int64_t highest);
/* The same, or a constant expression where the language has them. */
int64_t sdla_lexer_integer(sdla_lexer *lexer, const char *what, int64_t lowest, int64_t highest);
/* One of the names in a table, `stride` bytes apart. Gives its place, or 0 after an error that lists them. */
int sdla_lexer_choice(sdla_lexer *lexer, const char *what, const char *const *first, size_t stride, int count);

/* The first statement: the name of the format, and a version. */
void sdla_lexer_version(sdla_lexer *lexer, const char *format, int newest);
/* Skips empty lines. True if a statement follows, and false before a closing brace or the end. */
bool sdla_lexer_next_statement(sdla_lexer *lexer);
/* After that gave false within a block. */
void sdla_lexer_close(sdla_lexer *lexer, sdla_token opening);
void sdla_lexer_end_statement(sdla_lexer *lexer);

bool sdla_name_is_word(const char *name);
/* The name as sdla_lexer_name reads it: quoted unless it is a word. */
const char *sdla_name_spell(sdla_arena *arena, const char *name);
