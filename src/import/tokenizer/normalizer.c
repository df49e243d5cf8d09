/* Normalizers: changes to the text before it is split. */
#include "import/tokenizer/fields.h"
#include "import/tokenizer/stages.h"
#include "import/tokenizer/unicode.h"

#include <stdlib.h>
#include <utf8proc.h>

typedef enum { NFC, NFD, NFKC, NFKD, PREPEND, REPLACE, LOWERCASE, STRIP } step_type;
static const char *const types[] = {"NFC", "NFD", "NFKC", "NFKD", "Prepend", "Replace", "Lowercase", "Strip", NULL};

typedef struct {
  step_type type;
  sdla_bytes content;
  const sdla_pattern *pattern;
  bool strip_left, strip_right;
} normalizer_step;

struct sdla_normalizer {
  SDLA_LIST(normalizer_step) steps;
};

static sdla_status add_step(sdla_arena *arena, void *stage, int type, const json_t *fields, sdla_error *error) {
  sdla_normalizer *normalizer = stage;
  normalizer_step *step = SDLA_PUSH(arena, normalizer->steps);
  step->type = (step_type)type;
  switch (step->type) {
  case PREPEND: return sdla_field_string(arena, fields, "prepend", &step->content, error);
  case REPLACE:
    SDLA_TRY(sdla_pattern_read(arena, fields, &step->pattern, error));
    return sdla_field_string(arena, fields, "content", &step->content, error);
  case STRIP:
    SDLA_TRY(sdla_field_flag(fields, "strip_left", &step->strip_left, error));
    return sdla_field_flag(fields, "strip_right", &step->strip_right, error);
  default: return SDLA_OK;
  }
}

sdla_status sdla_normalizer_read(sdla_arena *arena, const json_t *description, const sdla_normalizer **out,
                                 sdla_error *error) {
  static const sdla_step_reader reader = {"normalizers", types, add_step};
  sdla_normalizer *normalizer = SDLA_NEW(arena, sdla_normalizer, 1);
  *out = normalizer;
  return sdla_steps_read(arena, &reader, description, normalizer, error);
}

typedef SDLA_LIST(int32_t) characters;

static int combining_class(int32_t character) { return utf8proc_get_property(character)->combining_class; }

static int compare_keys(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

/* A stable sort of each run of marks. utf8proc's own is quadratic in the run's length. */
static void order_marks(sdla_arena *arena, characters *text) {
  enum { CHARACTER_BITS = 21, CLASS_SHIFT = 56 };
  for (int32_t start = 0, end; start < text->count; start = end + 1) {
    bool ordered = true;
    for (end = start; end < text->count && combining_class(text->items[end]); end++)
      ordered &= end == start || combining_class(text->items[end - 1]) <= combining_class(text->items[end]);
    if (ordered) continue;
    int32_t *marks = text->items + start;
    size_t count = (size_t)(end - start);
    uint64_t *keys = SDLA_NEW(arena, uint64_t, count);
    for (size_t i = 0; i < count; i++)
      keys[i] = (uint64_t)combining_class(marks[i]) << CLASS_SHIFT | (uint64_t)i << CHARACTER_BITS | (uint64_t)marks[i];
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++) marks[i] = (int32_t)(keys[i] & ((1U << CHARACTER_BITS) - 1));
  }
}

static characters decompose(sdla_arena *arena, sdla_bytes text, bool compatible) {
  enum { LONGEST_DECOMPOSITION = 18 }; /* of U+FDFA; Unicode promises none longer */
  const utf8proc_option_t options = UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0);
  characters out = {0};
  for (size_t at = 0; at < text.length;) {
    int32_t parts[LONGEST_DECOMPOSITION];
    utf8proc_ssize_t count =
        utf8proc_decompose_char(sdla_utf8_next(text, &at), parts, SDLA_COUNT(parts), options, NULL);
    for (int i = 0; i < count && i < SDLA_COUNT(parts); i++) *SDLA_PUSH(arena, out) = parts[i];
  }
  order_marks(arena, &out);
  return out;
}

/* In parts that start at each U+11A7, which utf8proc would swallow after a Hangul syllable. */
static void append_composed(sdla_text *out, characters text) {
  for (int32_t start = 0, end; start < text.count; start = end) {
    for (end = start + 1; end < text.count && text.items[end] != 0x11a7;) end++;
    utf8proc_ssize_t count =
        utf8proc_normalize_utf32(text.items + start, end - start, UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    for (int32_t i = 0; i < count; i++) sdla_utf8_append(out, text.items[start + i]);
  }
}

static sdla_bytes normal_form(sdla_arena *arena, sdla_bytes text, step_type form) {
  characters parts = decompose(arena, text, form == NFKC || form == NFKD);
  sdla_text out = {.arena = arena};
  if (form == NFC || form == NFKC) {
    append_composed(&out, parts);
  } else {
    SDLA_EACH (part, parts) sdla_utf8_append(&out, *part);
  }
  return sdla_bytes_of_text(&out);
}

static sdla_bytes lowercase(sdla_arena *arena, sdla_bytes text) {
  enum { DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307 }; /* the only letter that lowers to two characters */
  sdla_text out = {.arena = arena};
  for (size_t at = 0; at < text.length;) {
    int32_t character = sdla_utf8_next(text, &at);
    sdla_utf8_append(&out, utf8proc_tolower(character));
    if (character == DOTTED_CAPITAL_I) sdla_utf8_append(&out, DOT_ABOVE);
  }
  return sdla_bytes_of_text(&out);
}

static void strip(const normalizer_step *step, sdla_piece *piece) {
  if (step->strip_right)
    piece->text.length = sdla_utf8_skip_back(piece->text, piece->text.length, sdla_unicode_is_space);
  size_t start = step->strip_left ? sdla_utf8_skip(piece->text, 0, sdla_unicode_is_space) : 0;
  piece->text = sdla_bytes_slice(piece->text, start, piece->text.length);
  piece->first &= start == 0;
}

/* `tokenizers` places a replacement at the last character of its match, which may not be the text's first. */
static sdla_status replace(sdla_matcher *matcher, const normalizer_step *step, sdla_piece *piece, sdla_error *error) {
  size_t first_length = 0;
  sdla_utf8_next(piece->text, &first_length);
  SDLA_TRY(sdla_pattern_replace(matcher, step->pattern, step->content, &piece->text, error));
  const sdla_span *opening = matcher->spans.items;
  if (opening->matched && opening->end > (step->content.length ? first_length : 0)) piece->first = false;
  return SDLA_OK;
}

sdla_status sdla_normalize(sdla_matcher *matcher, const sdla_normalizer *normalizer, sdla_piece *piece,
                           sdla_error *error) {
  SDLA_EACH (step, normalizer->steps) {
    if (!piece->text.length) break;
    size_t before = piece->text.length;
    switch (step->type) {
    case PREPEND: piece->text = sdla_bytes_join(matcher->arena, step->content, piece->text); break;
    case REPLACE: SDLA_TRY(replace(matcher, step, piece, error)); break;
    case LOWERCASE: piece->text = lowercase(matcher->arena, piece->text); break;
    case STRIP: strip(step, piece); break;
    default: piece->text = normal_form(matcher->arena, piece->text, step->type);
    }
    if (step->type != REPLACE && piece->text.length > before)
      SDLA_TRY(sdla_matcher_grow(matcher, piece->text.length - before, error));
  }
  return SDLA_OK;
}
