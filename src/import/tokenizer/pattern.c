#include "import/tokenizer/pattern.h"

#include "import/tokenizer/fields.h"
#include "import/tokenizer/unicode.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

/* Moving over a byte is one step, and trying an item of a pattern is several. */
enum { FREE_STEPS = 1 << 28, STEPS_OF_BYTE = 1 << 12, STEPS_OF_ITEM = 8, MOST_BACKTRACKING_KIB = 256 << 10 };
enum { FREE_GROWTH_BYTES = 1 << 20, GROWTH_OF_BYTE = 64, LONGEST_PATTERN_BYTES = 1 << 16 };

struct sdla_pattern {
  pcre2_code *code;
};

static void free_code(void *code) { pcre2_code_free(code); }
static void free_match_data(void *data) { pcre2_match_data_free(data); }
static void free_match_context(void *context) { pcre2_match_context_free(context); }

#define WORD_IN_CLASS "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}"
/* Outside a class, Oniguruma adds the superscripts and fractions of Latin-1. */
#define WORD WORD_IN_CLASS "\\xb2\\xb3\\xb9\\xbc-\\xbe"

/* PCRE2's own \s takes in U+180E, and its \w leaves out marks. */
static const char *respelled_escape(char letter, bool in_class) {
  switch (letter) {
  case 's': return "\\p{White_Space}";
  case 'S': return "\\P{White_Space}";
  case 'v': return "\\x0b";
  case 'w': return in_class ? WORD_IN_CLASS : "[" WORD "]";
  case 'W': return in_class ? NULL : "[^" WORD "]";
  default: return NULL;
  }
}

/* Names a construct that both dialects accept with different meanings. */
static const char *ambiguous_construct(const char *at, bool in_class, bool after_count) {
  if (at[0] == '\\') return at[1] && strchr("WbBhH", at[1]) ? "this escape" : NULL;
  if (in_class && at[0] == '[') return "a class inside a class";
  if (in_class) return at[0] == '&' && at[1] == '&' ? "an intersection of classes" : NULL;
  if (strncmp(at, "(?m", 3) == 0) return "the option m";
  if (strncmp(at, "{,", 2) == 0) return "a count with no lower bound";
  return after_count && at[0] == '+' ? "a + after a count" : NULL;
}

static sdla_status translate(sdla_bytes source, sdla_text *out, sdla_error *error) {
  bool in_class = false, after_count = false;
  for (size_t at = 0, length; at < source.length; at += length) {
    const char *start = source.bytes + at;
    bool escape = start[0] == '\\' && at + 1 < source.length;
    const char *respelled = escape ? respelled_escape(start[1], in_class) : NULL;
    const char *construct = respelled ? NULL : ambiguous_construct(start, in_class, after_count);
    if (construct)
      return SDLA_REFUSE(error, "%s, at byte %zu of the pattern %s, is not supported", construct, at, source.bytes);
    const char *brace = escape && strchr("pPx", start[1]) && start[2] == '{' ? strchr(start, '}') : NULL;
    length = brace ? (size_t)(brace + 1 - start) : 1U + escape;
    if (escape && start[1] == 'u' && strspn(start + 2, "0123456789abcdefABCDEF") >= strlen("XXXX")) {
      length = strlen("\\uXXXX");
      sdla_text_print(out, "\\x{%.4s}", start + 2);
    } else {
      sdla_text_append(out, respelled ? respelled : start, respelled ? strlen(respelled) : length);
    }
    in_class = start[0] == '[' || (in_class && start[0] != ']');
    after_count = start[0] == '}';
  }
  return SDLA_OK;
}

static sdla_status compile(sdla_arena *arena, sdla_bytes source, bool literal, uint32_t options,
                           const sdla_pattern **out, sdla_error *error) {
  sdla_text translated = {.arena = arena};
  if (!literal) SDLA_TRY(translate(source, &translated, error));
  sdla_bytes text = literal ? source : sdla_bytes_of_text(&translated);
  options |= literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  sdla_pattern *pattern = SDLA_NEW(arena, sdla_pattern, 1);
  int cause;
  PCRE2_SIZE place;
  pattern->code = pcre2_compile((PCRE2_SPTR)text.bytes, text.length, options | PCRE2_UTF, &cause, &place, NULL);
  if (!pattern->code) {
    if (cause == PCRE2_ERROR_HEAP_FAILED) sdla_arena_exhausted(arena);
    PCRE2_UCHAR message[128];
    pcre2_get_error_message(cause, message, sizeof message);
    return SDLA_REFUSE(error, "%s in the pattern %s", (const char *)message, source.bytes);
  }
  sdla_arena_defer(arena, free_code, pattern->code);
  pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE); /* where this fails, the interpreter matches */
  *out = pattern;
  return SDLA_OK;
}

sdla_status sdla_pattern_compile(sdla_arena *arena, sdla_bytes source, bool literal, const sdla_pattern **out,
                                 sdla_error *error) {
  return compile(arena, source, literal, 0, out, error);
}

/* PCRE2's own limit starts again at each place in the text, so a callout at each item counts the steps. */
sdla_status sdla_pattern_read(sdla_arena *arena, const json_t *step, const sdla_pattern **out, sdla_error *error) {
  const json_t *literal = json_object_get(json_object_get(step, "pattern"), "String");
  const json_t *source = literal ? literal : json_object_get(json_object_get(step, "pattern"), "Regex");
  if (!json_is_string(source)) return SDLA_REFUSE(error, "\"pattern\" must hold a \"String\" or a \"Regex\"");
  if (json_string_length(source) > LONGEST_PATTERN_BYTES)
    return SDLA_REFUSE(error, "the pattern is longer than the limit of %d bytes", LONGEST_PATTERN_BYTES);
  return compile(arena, sdla_bytes_of_json(source), literal != NULL, PCRE2_AUTO_CALLOUT, out, error);
}

static int count_steps(pcre2_callout_block *step, void *context) {
  sdla_matcher *matcher = context;
  matcher->steps_left -= STEPS_OF_ITEM + llabs((int64_t)step->current_position - (int64_t)matcher->place);
  matcher->place = step->current_position;
  return matcher->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

sdla_matcher *sdla_matcher_create(sdla_arena *arena) {
  sdla_matcher *matcher = SDLA_NEW(arena, sdla_matcher, 1);
  *matcher = (sdla_matcher){arena, .steps_left = FREE_STEPS, .bytes_left = FREE_GROWTH_BYTES};
  matcher->match_data = pcre2_match_data_create(1, NULL);
  if (!matcher->match_data) sdla_arena_exhausted(arena);
  sdla_arena_defer(arena, free_match_data, matcher->match_data);
  matcher->match_context = pcre2_match_context_create(NULL);
  if (!matcher->match_context) sdla_arena_exhausted(arena);
  sdla_arena_defer(arena, free_match_context, matcher->match_context);
  pcre2_set_callout(matcher->match_context, count_steps, matcher);
  pcre2_set_heap_limit(matcher->match_context, MOST_BACKTRACKING_KIB);
  return matcher;
}

void sdla_matcher_allow(sdla_matcher *matcher, size_t bytes) {
  matcher->steps_left += STEPS_OF_BYTE * (int64_t)bytes;
  matcher->bytes_left += GROWTH_OF_BYTE * (int64_t)bytes;
}

sdla_status sdla_matcher_grow(sdla_matcher *matcher, size_t bytes, sdla_error *error) {
  if (bytes > (size_t)matcher->bytes_left)
    return SDLA_REFUSE(error, "the tokenizer's steps lengthen this text beyond the limit of %d times", GROWTH_OF_BYTE);
  matcher->bytes_left -= (int64_t)bytes;
  return SDLA_OK;
}

/* Without NO_UTF_CHECK, each search would validate the whole text again. */
static int search(sdla_matcher *matcher, const sdla_pattern *pattern, sdla_bytes text, size_t from) {
  PCRE2_SPTR subject = (PCRE2_SPTR)text.bytes;
  matcher->place = from;
  int result = pcre2_match(pattern->code, subject, text.length, from, PCRE2_NO_UTF_CHECK, matcher->match_data,
                           matcher->match_context);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT)
    result = pcre2_match(pattern->code, subject, text.length, from, PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT,
                         matcher->match_data, matcher->match_context);
  if (result == PCRE2_ERROR_NOMEMORY) sdla_arena_exhausted(matcher->arena);
  return result;
}

static void add_span(sdla_matcher *matcher, size_t start, size_t end, bool matched) {
  if (matched || start < end) *SDLA_PUSH(matcher->arena, matcher->spans) = (sdla_span){start, end, matched};
}

sdla_status sdla_pattern_split(sdla_matcher *matcher, const sdla_pattern *pattern, sdla_bytes text, sdla_error *error) {
  const PCRE2_SIZE *match = pcre2_get_ovector_pointer(matcher->match_data);
  size_t covered = 0;
  matcher->spans.count = 0;
  for (size_t from = 0; text.length;) {
    int result = search(matcher, pattern, text, from);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0)
      return SDLA_REFUSE(error,
                         "a pattern of the tokenizer takes too many steps on this text: the limit is %d for each byte, "
                         "and %d MiB to backtrack in",
                         STEPS_OF_BYTE, MOST_BACKTRACKING_KIB >> 10);
    /* \K can do that, in a group that a lookaround calls. */
    if (match[0] < from || match[0] > match[1])
      return SDLA_REFUSE(error, "a pattern of the tokenizer moves the start of its match outside the match");
    bool empty = match[0] == match[1];
    /* An empty match right after another match does not count. */
    if (!empty || !matcher->spans.count || match[0] != covered) {
      add_span(matcher, covered, match[0], false);
      add_span(matcher, match[0], match[1], true);
      covered = match[1];
    }
    from = match[1];
    if (from == text.length) break;
    if (empty) sdla_utf8_next(text, &from);
  }
  add_span(matcher, covered, text.length, false);
  return SDLA_OK;
}

sdla_status sdla_pattern_replace(sdla_matcher *matcher, const sdla_pattern *pattern, sdla_bytes replacement,
                                 sdla_bytes *text, sdla_error *error) {
  SDLA_TRY(sdla_pattern_split(matcher, pattern, *text, error));
  if (matcher->spans.count == 1 && !matcher->spans.items[0].matched) return SDLA_OK;
  SDLA_EACH (span, matcher->spans)
    if (span->matched && replacement.length > span->end - span->start)
      SDLA_TRY(sdla_matcher_grow(matcher, replacement.length - (span->end - span->start), error));
  sdla_text replaced = {.arena = matcher->arena};
  SDLA_EACH (span, matcher->spans) {
    sdla_bytes part = span->matched ? replacement : sdla_bytes_slice(*text, span->start, span->end);
    sdla_text_append(&replaced, part.bytes, part.length);
  }
  *text = sdla_bytes_of_text(&replaced);
  return SDLA_OK;
}

bool sdla_pattern_occurs(sdla_matcher *matcher, const sdla_pattern *pattern, sdla_bytes text) {
  return search(matcher, pattern, text, 0) >= 0;
}
