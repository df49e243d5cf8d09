#include "isa/assembly_lexer.h"

#include "base/caret.h"
#include "base/integer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QUOTED_BYTES = 40, LONGEST_NAME = 4096 /* as long as a path */ };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool starts_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
static bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '.'; }
static bool continues_character(char c) { return ((unsigned char)c & 0xc0) == 0x80; }
static bool ends_line(char c) { return c == '\n' || c == '\r' || c == '\0'; }

static const char *skip_blanks(const char *at) {
  static const char no_break_space[] = "\xc2\xa0";
  for (at += strspn(at, " \t\f"); strncmp(at, no_break_space, 2) == 0;) at += 2 + strspn(at + 2, " \t\f");
  return *at == '#' ? at + strcspn(at, "\r\n") : at;
}

static size_t number_length(const char *at) {
  size_t length = 1;
  bool decimal = at[1] != 'x' && at[1] != 'X';
  while (continues_word(at[length]) ||
         (decimal && (at[length] == '-' || at[length] == '+') && (at[length - 1] == 'e' || at[length - 1] == 'E')))
    length++;
  return length;
}

/* One that is not closed runs to the end of its line. */
static size_t string_length(const char *at) {
  size_t length = 1;
  while (at[length] != '"' && !ends_line(at[length]))
    length += at[length] == '\\' && !ends_line(at[length + 1]) ? 2 : 1;
  return length + (at[length] == '"');
}

static sdla_token token_after(sdla_token before) {
  const char *at = skip_blanks(before.start + before.length);
  int32_t line = before.line + (before.kind == SDLA_TOKEN_NEWLINE && *before.start != ';');
  sdla_token token = {.kind = SDLA_TOKEN_SYMBOL, .line = line, .start = at, .length = 1};
  if (*at == '\0') {
    token.kind = SDLA_TOKEN_END;
    token.length = 0;
  } else if (ends_line(*at) || *at == ';') {
    token.kind = SDLA_TOKEN_NEWLINE;
    token.length += at[0] == '\r' && at[1] == '\n';
  } else if (starts_word(*at)) {
    token.kind = SDLA_TOKEN_WORD;
    while (continues_word(at[token.length])) token.length++;
  } else if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
    token.kind = SDLA_TOKEN_NUMBER;
    token.length = number_length(at);
  } else if (*at == '"') {
    token.kind = SDLA_TOKEN_STRING;
    token.length = string_length(at);
  } else if (strncmp(at, "+:", 2) == 0 || (strchr("=<>!", *at) && at[1] == '=')) {
    token.length = 2;
  } else if (strncmp(at, "<-", 2) == 0) {
    token.length = is_digit(at[2]) ? 1 : 2;
  } else {
    while (continues_character(at[token.length])) token.length++;
  }
  return token;
}

sdla_lexer sdla_lexer_start(sdla_arena *arena, const char *name, const char *text, sdla_error *error) {
  sdla_token first = token_after((sdla_token){.line = 1, .start = text});
  return (sdla_lexer){.arena = arena, .error = error, .name = name, .text = text, .token = first};
}

void sdla_lexer_fail(sdla_lexer *lexer, sdla_token at, const char *format, ...) {
  if (lexer->failed) return;
  char cause[sizeof lexer->error->message / 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  sdla_error_set(lexer->error, "%s", cause);
  sdla_error_point(lexer->error, lexer->name, lexer->text, at.start);
  lexer->failed = true;
  lexer->token = (sdla_token){.kind = SDLA_TOKEN_END, .line = at.line, .start = at.start};
}

/* For what other languages would have here. */
static const char *advice_on(const sdla_lexer *lexer, sdla_token found) {
  static const struct {
    const char *habit, *advice;
  } habits[] = {
      {"//", "; a comment starts with #, and / alone divides"},
      {"/*", "; a comment starts with #"},
      {"**", "; multiply for a power, or write exp(b * log(a))"},
      {"^", "; multiply for a power, or write exp(b * log(a))"},
      {"&&", "; NPL's integers take `and`, and a vector expression's conditions *"},
      {"||", "; NPL's integers take `or`, and a vector expression's conditions max"},
      {"+=", "; write it out, as a = a + b"},
      {"*=", "; write it out, as a = a * b"},
      {"in ", "; a loop is `for i below COUNT`, and in NPL `for i from FIRST below END step STEP`"},
  };
  for (int i = 0; i < SDLA_COUNT(habits); i++)
    for (size_t length = strlen(habits[i].habit), back = 0; back <= (length == 2 && found.start > lexer->text); back++)
      if (strncmp(found.start - back, habits[i].habit, length) == 0) return habits[i].advice;
  return "";
}

void sdla_lexer_fail_expecting(sdla_lexer *lexer, const char *what) {
  sdla_token found = lexer->token;
  if (found.kind == SDLA_TOKEN_END || ends_line(*found.start))
    sdla_lexer_fail(lexer, found, "expected %s before the end of the %s", what, found.length ? "line" : "file");
  else
    sdla_lexer_fail(lexer, found, "expected %s, not '%.*s'%s", what, (int)sdla_min((int64_t)found.length, QUOTED_BYTES),
                    found.start, advice_on(lexer, found));
}

sdla_token sdla_lexer_take(sdla_lexer *lexer) {
  sdla_token taken = lexer->token;
  if (taken.kind == SDLA_TOKEN_END) return taken;
  do lexer->token = token_after(lexer->token);
  while (lexer->token.kind == SDLA_TOKEN_NEWLINE && strchr(",(+-*/", *taken.start));
  return taken;
}

bool sdla_token_is(sdla_token token, const char *spelling) {
  return strncmp(token.start, spelling, token.length) == 0 && spelling[token.length] == '\0';
}

bool sdla_lexer_accept(sdla_lexer *lexer, const char *spelling) {
  if (!sdla_token_is(lexer->token, spelling)) return false;
  sdla_lexer_take(lexer);
  return true;
}

void sdla_lexer_expect(sdla_lexer *lexer, const char *spelling) {
  if (!sdla_lexer_accept(lexer, spelling))
    sdla_lexer_fail_expecting(lexer, sdla_arena_format(lexer->arena, "'%s'", spelling));
}

bool sdla_lexer_then_comes(const sdla_lexer *lexer, const char *spelling) {
  return !lexer->failed && sdla_token_is(token_after(lexer->token), spelling);
}

static const char *unquote(sdla_lexer *lexer, sdla_token token) {
  char *name = SDLA_NEW(lexer->arena, char, token.length), *to = name;
  const char *at = token.start + 1, *end = token.start + token.length;
  while (at < end && *at != '"') {
    if (*at != '\\') {
      *to++ = *at++;
    } else if (at[1] == '"' || at[1] == '\\') {
      *to++ = at[1];
      at += 2;
    } else if (at[1] == 'x' && strspn(at + 2, "0123456789abcdefABCDEF") >= 2) {
      *to++ = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
      at += 4;
    } else {
      sdla_lexer_fail(lexer, token, "the only escapes in a name are \\\", \\\\ and \\xNN");
      break;
    }
  }
  if (at >= end) sdla_lexer_fail(lexer, token, "this name's quotation mark is never closed");
  return name;
}

const char *sdla_lexer_name(sdla_lexer *lexer, const char *what) {
  sdla_token at = lexer->token;
  bool quoted = at.kind == SDLA_TOKEN_STRING;
  if (!quoted && at.kind != SDLA_TOKEN_WORD) sdla_lexer_fail_expecting(lexer, what);
  sdla_token word = sdla_lexer_take(lexer);
  const char *name =
      quoted ? unquote(lexer, word) : memcpy(SDLA_NEW(lexer->arena, char, word.length + 1), word.start, word.length);
  if (strlen(name) > LONGEST_NAME) sdla_lexer_fail(lexer, at, "a name has at most %d bytes", LONGEST_NAME);
  return name;
}

int64_t sdla_lexer_digits(sdla_lexer *lexer, const char *what, int64_t lowest, int64_t highest) {
  sdla_token first = lexer->token;
  bool negative = sdla_lexer_accept(lexer, "-");
  sdla_token digits = lexer->token;
  if (digits.kind != SDLA_TOKEN_NUMBER) sdla_lexer_fail_expecting(lexer, what);
  if (lexer->failed) return lowest;
  sdla_lexer_take(lexer);
  char *end;
  errno = 0;
  uint64_t size = strtoull(digits.start, &end, digits.start[1] == 'x' || digits.start[1] == 'X' ? 16 : 10);
  int64_t value = (int64_t)(negative ? 0 - size : size);
  if (end != digits.start + digits.length)
    sdla_lexer_fail(lexer, first, "%s must be a whole number, in plain digits", what);
  else if (errno || size > (uint64_t)INT64_MAX + negative || value < lowest || value > highest)
    sdla_lexer_fail(lexer, first, "%s must be from %" PRId64 " to %" PRId64, what, lowest, highest);
  return lexer->failed ? lowest : value;
}

int64_t sdla_lexer_integer(sdla_lexer *lexer, const char *what, int64_t lowest, int64_t highest) {
  if (!lexer->constants.integer) return sdla_lexer_digits(lexer, what, lowest, highest);
  sdla_token first = lexer->token;
  int64_t value = lexer->constants.integer(lexer->constants.context, what);
  if (value < lowest || value > highest)
    sdla_lexer_fail(lexer, first, "%s must be from %" PRId64 " to %" PRId64 ", and this is %" PRId64, what, lowest,
                    highest, value);
  return lexer->failed ? lowest : value;
}

void sdla_lexer_version(sdla_lexer *lexer, const char *format, int newest) {
  sdla_lexer_next_statement(lexer);
  if (!sdla_lexer_accept(lexer, format))
    sdla_lexer_fail_expecting(
        lexer, sdla_arena_format(lexer->arena, "'%s' and the format's version ('%s %d')", format, format, newest));
  sdla_token at = lexer->token;
  if (sdla_lexer_digits(lexer, "the version", 1, INT32_MAX) > newest)
    sdla_lexer_fail(lexer, at, "this sdla reads %s up to version %d; use a newer one", format, newest);
  sdla_lexer_end_statement(lexer);
}

int sdla_lexer_choice(sdla_lexer *lexer, const char *what, const char *const *first, size_t stride, int count) {
  size_t step = stride / sizeof *first;
  for (int i = 0; i < count; i++)
    if (sdla_lexer_accept(lexer, first[i * step])) return i;
  sdla_text known = {.arena = lexer->arena};
  sdla_text_print(&known, "%s", what);
  for (int i = 0; i < count; i++) sdla_text_print(&known, "%s%s", i ? ", " : " (", first[i * step]);
  sdla_text_print(&known, ")");
  sdla_lexer_fail_expecting(lexer, sdla_text_string(&known));
  return 0;
}

bool sdla_lexer_next_statement(sdla_lexer *lexer) {
  while (lexer->token.kind == SDLA_TOKEN_NEWLINE) sdla_lexer_take(lexer);
  return lexer->token.kind != SDLA_TOKEN_END && !sdla_token_is(lexer->token, "}");
}

void sdla_lexer_close(sdla_lexer *lexer, sdla_token opening) {
  if (!sdla_lexer_accept(lexer, "}"))
    sdla_lexer_fail(lexer, lexer->token, "expected '}' before the end of the file, for the '{' on line %d",
                    opening.line);
}

void sdla_lexer_end_statement(sdla_lexer *lexer) {
  if (lexer->token.kind > SDLA_TOKEN_NEWLINE && !sdla_token_is(lexer->token, "}"))
    sdla_lexer_fail_expecting(lexer, "the end of the statement");
}

bool sdla_name_is_word(const char *name) {
  if (!starts_word(*name)) return false;
  while (continues_word(*name)) name++;
  return *name == '\0';
}

const char *sdla_name_spell(sdla_arena *arena, const char *name) {
  if (sdla_name_is_word(name)) return name;
  sdla_text text = {.arena = arena};
  sdla_text_print(&text, "\"");
  for (; *name; name++) {
    if ((unsigned char)*name < ' ')
      sdla_text_print(&text, "\\x%02x", *name);
    else
      sdla_text_print(&text, "%s%c", *name == '"' || *name == '\\' ? "\\" : "", *name);
  }
  sdla_text_print(&text, "\"");
  return sdla_text_string(&text);
}
