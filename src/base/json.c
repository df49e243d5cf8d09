#include "base/json.h"

#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAFE_INTEGER_DIGITS = 18, MAX_BRACKETS = 1 << 23, PROBE_BYTES = 1 << 20, MAX_LINE_BYTES = 16 << 20 };

static const char spaces[] = " \t\r\n";

static void release(void *value) { json_decref(value); }

json_t *sdla_json_keep(sdla_arena *arena, json_t *value) {
  if (!value) sdla_arena_exhausted(arena);
  sdla_arena_defer(arena, release, value);
  return value;
}

static const char *end_of_token(const char *at, const char *end) {
  if (*at == '"') {
    for (at++; at < end && *at != '"'; at++) at += *at == '\\' && at + 1 < end;
    return at + (at < end);
  }
  if (!isalnum((unsigned char)*at)) return at + 1;
  while (at < end && (isalnum((unsigned char)*at) || *at == '.')) at++;
  return at;
}

static bool is_long_integer(const char *token, size_t length) {
  for (size_t i = 0; i < length; i++)
    if (!isdigit((unsigned char)token[i])) return false;
  return length > SAFE_INTEGER_DIGITS;
}

static sdla_bytes respell_numbers(sdla_arena *arena, sdla_bytes text) {
  sdla_text strict = {.arena = arena};
  for (const char *at = text.bytes, *end = at + text.length, *next; at < end; at = next) {
    next = end_of_token(at, end);
    size_t length = (size_t)(next - at);
    if (length == strlen("Infinity") && memcmp(at, "Infinity", length) == 0) {
      sdla_text_print(&strict, "1.00e308");
    } else if (length == strlen("NaN") && memcmp(at, "NaN", length) == 0) {
      sdla_text_print(&strict, "\"NaN\"");
    } else {
      sdla_text_append(&strict, at, length);
      if (is_long_integer(at, length)) sdla_text_print(&strict, ".0");
    }
  }
  return (sdla_bytes){sdla_text_string(&strict), strict.length};
}

/* When its allocator fails, jansson 2.14 reports bad syntax, or drops bytes of a string and then runs past its end. So
 * it is fed up to each quote, and stopped there if errno shows a failure. */
typedef struct {
  sdla_bytes text;
  size_t offset;
  bool ran_out;
} feed;

/* malloc also leaves ENOMEM where it found memory at a second try, so this asks for as much as jansson can have. */
static bool ran_out(feed *in) {
  if (errno == ENOMEM && !in->ran_out) {
    void *volatile probe = malloc(2 * in->offset + PROBE_BYTES);
    in->ran_out = !probe;
    free(probe);
    errno = 0;
  }
  return in->ran_out;
}

static size_t feed_parser(void *buffer, size_t room, void *context) {
  feed *in = context;
  if (ran_out(in)) return (size_t)-1;
  const char *start = in->text.bytes + in->offset;
  size_t length = in->text.length - in->offset < room ? in->text.length - in->offset : room;
  const char *quote = length ? memchr(start + 1, '"', length - 1) : NULL;
  if (quote) length = (size_t)(quote - start);
  if (length) memcpy(buffer, start, length);
  in->offset += length;
  return length;
}

json_t *sdla_json_parse_strictly(sdla_arena *arena, sdla_bytes text, json_error_t *cause) {
  feed in = {text};
  errno = 0;
  json_t *value =
      json_load_callback(feed_parser, &in, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, cause);
  if (!value && (in.ran_out || errno == ENOMEM || !*cause->text)) sdla_arena_exhausted(arena);
  return value;
}

/* Each takes a hundred times its bytes. */
static bool has_too_many_brackets(sdla_bytes text) {
  int64_t count = 0;
  for (const char *at = text.bytes, *end = at + text.length; end - at > MAX_BRACKETS - count;
       at = end_of_token(at, end))
    if ((*at == '[' || *at == '{') && ++count > MAX_BRACKETS) return true;
  return false;
}

static sdla_status parse_from_line(sdla_arena *arena, const char *name, int64_t first_line, sdla_bytes text,
                                   json_t **out, sdla_error *error) {
  if (has_too_many_brackets(text))
    return SDLA_REFUSE(error, "%s: it has more than the limit of %d objects and arrays", name, MAX_BRACKETS);
  json_error_t cause;
  json_t *value = sdla_json_parse_strictly(arena, text, &cause);
  if (!value) {
    sdla_arena *scratch = sdla_arena_child(arena);
    value = sdla_json_parse_strictly(scratch, respell_numbers(scratch, text), &cause);
    sdla_arena_destroy(scratch);
  }
  if (value) {
    *out = sdla_json_keep(arena, value);
    return json_is_object(value) ? SDLA_OK : SDLA_REFUSE(error, "%s: expected a JSON object, in braces", name);
  }
  int64_t line = first_line + cause.line - 1;
  if (json_error_code(&cause) == json_error_stack_overflow)
    return SDLA_REFUSE(error, "%s:%" PRId64 ":%d: nested deeper than the limit of %d", name, line, cause.column,
                       JSON_PARSER_MAX_DEPTH);
  bool misquoted = strstr(cause.text, "near '''") || strstr(cause.text, "near '\u201c");
  return SDLA_REFUSE(error, "%s:%" PRId64 ":%d: not valid JSON: %s%s", name, line, cause.column, cause.text,
                     misquoted ? "; JSON has only straight double quotes" : "");
}

sdla_status sdla_json_parse(sdla_arena *arena, const char *name, sdla_bytes text, json_t **out, sdla_error *error) {
  return parse_from_line(arena, name, 1, text, out, error);
}

/* The length of what is neither JSON nor harm: a comment, a no-break space, or the byte-order mark of a joined file. */
static size_t aside_length(const char *at) {
  if (*at == '#' || (*at == '/' && at[1] == '/')) return strcspn(at, "\r\n");
  if (*at == '/' && at[1] == '*') {
    const char *end = at + 2;
    while (*end && (*end != '*' || end[1] != '/')) end++;
    return *end ? (size_t)(end + 2 - at) : 0;
  }
  if (!(*at & 0x80)) return 0;
  return strncmp(at, "\u00a0", 2) == 0 ? 2 : strncmp(at, "\ufeff", 3) == 0 ? 3 : 0;
}

/* Blanks, so that what is left keeps its place. */
static void blank_asides(char *text, const char *end) {
  for (char *at = text; *(at += strcspn(at, "\"#/]}\xc2\xef")); at += end_of_token(at, end) - at) {
    size_t length = aside_length(at);
    if (!length && *at == '/') return; /* the parser will say so */
    for (size_t i = 0; i < length; i++)
      if (at[i] != '\n' && at[i] != '\r') at[i] = ' ';
    if (*at != '}' && *at != ']') continue;
    char *before = at;
    while (before > text && isspace((unsigned char)before[-1])) before--;
    if (before > text && before[-1] == ',') before[-1] = ' ';
  }
}

sdla_status sdla_json_load(sdla_arena *arena, const char *path, size_t limit_bytes, json_t **out, sdla_error *error) {
  sdla_arena *scratch = sdla_arena_child(arena);
  sdla_bytes text;
  SDLA_TRY(sdla_file_read_document(scratch, path, limit_bytes, &text, error));
  if (strspn(text.bytes, spaces) == text.length) return SDLA_REFUSE(error, "%s: the file is empty", path);
  blank_asides((char *)text.bytes, text.bytes + text.length);
  sdla_status status = sdla_json_parse(arena, path, text, out, error);
  sdla_arena_destroy(scratch);
  return status;
}

static const char *skip_asides(const char *at) {
  for (size_t length = 1; length; at += length) length = isspace((unsigned char)*at) ? 1 : aside_length(at);
  return at;
}

static void advance(sdla_json_lines *lines, const char *to) {
  for (; lines->next < to; lines->next++)
    lines->next_line += *lines->next == '\n' || (*lines->next == '\r' && lines->next[1] != '\n');
}

bool sdla_json_lines_start(const char *path, char *text, sdla_json_lines *out) {
  const char *first = skip_asides(text);
  bool in_array = *first == '[';
  if (*(in_array ? skip_asides(first + 1) : first) != '{') return false;
  *out = (sdla_json_lines){path, text, text + strlen(text), .next_line = 1, .in_array = in_array};
  blank_asides(text, out->end);
  advance(out, first + in_array);
  return true;
}

sdla_status sdla_json_lines_next(sdla_arena *arena, sdla_json_lines *lines, json_t **out, sdla_error *error) {
  *out = NULL;
  advance(lines, lines->next + strspn(lines->next, ", \t\r\n"));
  const char *start = lines->next, *at = start;
  int64_t line = lines->line = lines->next_line;
  if (lines->in_array ? *at == ']' && !at[1 + strspn(at + 1, spaces)] : !*at) return SDLA_OK;
  if (!*at)
    return SDLA_REFUSE(error, "%s:%" PRId64 ": the file ends within its array; it is cut short", lines->path, line);
  if (*at != '{')
    return SDLA_REFUSE(error, "%s:%" PRId64 ": each line must be one JSON object, in braces", lines->path, line);
  for (int64_t depth = 0; (at == start || depth) && at - start <= MAX_LINE_BYTES && *(at += strcspn(at, "\"{}"));
       at = end_of_token(at, lines->end))
    depth += (*at == '{') - (*at == '}');
  if (at - start > MAX_LINE_BYTES)
    return SDLA_REFUSE(error, "%s:%" PRId64 ": an object is not closed within the limit of 16 MiB", lines->path, line);
  advance(lines, at);
  return parse_from_line(arena, lines->path, line, (sdla_bytes){start, (size_t)(at - start)}, out, error);
}

double sdla_json_number(const json_t *value) {
  if (json_is_number(value)) return json_number_value(value);
  return json_is_string(value) ? sdla_plain_number(json_string_value(value)) : NAN;
}

bool sdla_json_whole(const json_t *value, int64_t *out) {
  if (json_is_integer(value)) return *out = json_integer_value(value), true;
  double number = sdla_json_number(value);
  sdla_error ignored;
  if (json_is_string(value))
    return !isnan(number) && sdla_count_parse(json_string_value(value), out, &ignored) == SDLA_OK;
  /* Past this, a real has lost digits. */
  if (!(fabs(number) <= 0x1p53) || number != floor(number)) return false;
  return *out = (int64_t)number, true;
}
