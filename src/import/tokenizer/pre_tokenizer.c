/* Pre-tokenizers: they cut text into words, which merges never cross. Each is a split by a pattern, with a change to
 * the text before it (Metaspace, ByteLevel) or after it (ByteLevel). */
#include "import/tokenizer/fields.h"
#include "import/tokenizer/stages.h"
#include "import/tokenizer/unicode.h"

typedef enum { BYTE_LEVEL, SPLIT, METASPACE, DIGITS, PUNCTUATION, WHITESPACE, WHITESPACE_SPLIT } step_type;
static const char *const types[] = {"ByteLevel",   "Split",      "Metaspace",       "Digits",
                                    "Punctuation", "Whitespace", "WhitespaceSplit", NULL};

/* What becomes of a match. */
enum { REMOVED, ISOLATED, MERGED_WITH_PREVIOUS, MERGED_WITH_NEXT, CONTIGUOUS };
static const char *const behaviours[] = {"Removed",        "Isolated",   "MergedWithPrevious",
                                         "MergedWithNext", "Contiguous", NULL};

static const char gpt2_words[] = "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";
static const char words_and_signs[] = "[" SDLA_WORD_CHARACTERS "]+|[^" SDLA_WORD_CHARACTERS "\\s]+";
static const char punctuation[] = "[!-/:-@\\[-`{-~\\p{P}]";

typedef struct {
  step_type type;
  const sdla_pattern *pattern; /* NULL for no split */
  int behaviour;
  bool invert;
  sdla_metaspace space; /* how a space is spelled, and where one is put in front */
  const sdla_pattern *plain_space;
} pre_tokenizer_step;

struct sdla_pre_tokenizer {
  SDLA_LIST(pre_tokenizer_step) steps;
};

sdla_status sdla_metaspace_read(sdla_arena *arena, const json_t *step, sdla_metaspace *out, sdla_error *error) {
  static const char *const schemes[] = {"always", "first", "never", NULL};
  bool prefixed = true;
  SDLA_TRY(sdla_field_flag(step, "add_prefix_space", &prefixed, error));
  int scheme = SDLA_PREPEND_ALWAYS;
  SDLA_TRY(sdla_field_choice(step, "prepend_scheme", schemes, &scheme, error));
  out->scheme = prefixed ? (sdla_prepend_scheme)scheme : SDLA_PREPEND_NEVER;
  return sdla_field_character(arena, step, "replacement", &out->replacement, error);
}

static sdla_status split_by(sdla_arena *arena, const char *regex, pre_tokenizer_step *step, sdla_error *error) {
  return sdla_pattern_compile(arena, sdla_bytes_of(regex), false, &step->pattern, error);
}

static sdla_status read_byte_level(sdla_arena *arena, const json_t *fields, pre_tokenizer_step *step,
                                   sdla_error *error) {
  bool prefixed = true, splits = true;
  SDLA_TRY(sdla_field_flag(fields, "add_prefix_space", &prefixed, error));
  SDLA_TRY(sdla_field_flag(fields, "use_regex", &splits, error));
  step->space = (sdla_metaspace){sdla_bytes_of(" "), prefixed ? SDLA_PREPEND_ALWAYS : SDLA_PREPEND_NEVER};
  return splits ? split_by(arena, gpt2_words, step, error) : SDLA_OK;
}

static sdla_status read_metaspace(sdla_arena *arena, const json_t *fields, pre_tokenizer_step *step,
                                  sdla_error *error) {
  bool splits = true;
  SDLA_TRY(sdla_field_flag(fields, "split", &splits, error));
  SDLA_TRY(sdla_metaspace_read(arena, fields, &step->space, error));
  SDLA_TRY(sdla_pattern_compile(arena, sdla_bytes_of(" "), true, &step->plain_space, error));
  step->behaviour = MERGED_WITH_NEXT;
  return splits ? sdla_pattern_compile(arena, step->space.replacement, true, &step->pattern, error) : SDLA_OK;
}

static sdla_status add_step(sdla_arena *arena, void *stage, int type, const json_t *fields, sdla_error *error) {
  sdla_pre_tokenizer *pre_tokenizer = stage;
  pre_tokenizer_step *step = SDLA_PUSH(arena, pre_tokenizer->steps);
  *step = (pre_tokenizer_step){.type = (step_type)type, .behaviour = ISOLATED, .space.scheme = SDLA_PREPEND_NEVER};
  bool individual = false;
  switch (step->type) {
  case BYTE_LEVEL: return read_byte_level(arena, fields, step, error);
  case METASPACE: return read_metaspace(arena, fields, step, error);
  case SPLIT:
    SDLA_TRY(sdla_field_choice(fields, "behavior", behaviours, &step->behaviour, error));
    SDLA_TRY(sdla_field_flag(fields, "invert", &step->invert, error));
    return sdla_pattern_read(arena, fields, &step->pattern, error);
  case DIGITS:
    SDLA_TRY(sdla_field_flag(fields, "individual_digits", &individual, error));
    return split_by(arena, individual ? "\\p{N}" : "\\p{N}+", step, error);
  case PUNCTUATION:
    SDLA_TRY(sdla_field_choice(fields, "behavior", behaviours, &step->behaviour, error));
    return split_by(arena, punctuation, step, error);
  default:
    step->behaviour = REMOVED;
    step->invert = true;
    return split_by(arena, step->type == WHITESPACE ? words_and_signs : "\\S+", step, error);
  }
}

sdla_status sdla_pre_tokenizer_read(sdla_arena *arena, const json_t *description, const sdla_pre_tokenizer **out,
                                    sdla_error *error) {
  static const sdla_step_reader reader = {"pretokenizers", types, add_step};
  sdla_pre_tokenizer *pre_tokenizer = SDLA_NEW(arena, sdla_pre_tokenizer, 1);
  *out = pre_tokenizer;
  return sdla_steps_read(arena, &reader, description, pre_tokenizer, error);
}

static bool joins(int behaviour, bool left_matched, bool right_matched) {
  switch (behaviour) {
  case MERGED_WITH_PREVIOUS: return !left_matched && right_matched;
  case MERGED_WITH_NEXT: return left_matched && !right_matched;
  case CONTIGUOUS: return left_matched == right_matched;
  default: return false;
  }
}

static sdla_status split(sdla_matcher *matcher, const pre_tokenizer_step *step, sdla_piece piece, sdla_pieces *out,
                         sdla_error *error) {
  SDLA_TRY(sdla_pattern_split(matcher, step->pattern, piece.text, error));
  const sdla_span *spans = matcher->spans.items;
  size_t start = 0;
  for (int32_t i = 0; i < matcher->spans.count; i++) {
    bool matched = spans[i].matched != step->invert;
    if (i + 1 < matcher->spans.count && joins(step->behaviour, matched, spans[i + 1].matched != step->invert)) continue;
    if (start < spans[i].end && !(matched && step->behaviour == REMOVED))
      *SDLA_PUSH(matcher->arena, *out) =
          (sdla_piece){sdla_bytes_slice(piece.text, start, spans[i].end), SDLA_NO_TOKEN, piece.first && !start};
    start = spans[i].end;
  }
  return SDLA_OK;
}

static sdla_status spell_spaces(sdla_matcher *matcher, const pre_tokenizer_step *step, sdla_piece *piece,
                                sdla_error *error) {
  const sdla_metaspace *space = &step->space;
  if (step->plain_space)
    SDLA_TRY(sdla_pattern_replace(matcher, step->plain_space, space->replacement, &piece->text, error));
  bool prefixed = space->scheme == SDLA_PREPEND_ALWAYS || (space->scheme == SDLA_PREPEND_FIRST && piece->first);
  if (!prefixed || sdla_bytes_start_with(piece->text, space->replacement)) return SDLA_OK;
  piece->text = sdla_bytes_join(matcher->arena, space->replacement, piece->text);
  return sdla_matcher_grow(matcher, space->replacement.length, error);
}

static sdla_bytes spell_bytes(sdla_arena *arena, sdla_bytes text) {
  sdla_text spelled = {.arena = arena, .capacity = 2 * text.length + 1};
  spelled.bytes = sdla_arena_allocate(arena, spelled.capacity, 1);
  for (size_t i = 0; i < text.length; i++) sdla_utf8_append(&spelled, sdla_byte_to_character((uint8_t)text.bytes[i]));
  return sdla_bytes_of_text(&spelled);
}

sdla_status sdla_pre_tokenize(sdla_matcher *matcher, const sdla_pre_tokenizer *pre_tokenizer, sdla_pieces *pieces,
                              sdla_error *error) {
  SDLA_EACH (step, pre_tokenizer->steps) {
    sdla_pieces words = {0};
    SDLA_EACH (piece, *pieces) {
      SDLA_TRY(spell_spaces(matcher, step, piece, error));
      if (step->pattern) SDLA_TRY(split(matcher, step, *piece, &words, error));
    }
    if (step->pattern) *pieces = words;
    if (step->type != BYTE_LEVEL) continue;
    SDLA_EACH (word, *pieces) {
      size_t before = word->text.length;
      word->text = spell_bytes(matcher->arena, word->text);
      SDLA_TRY(sdla_matcher_grow(matcher, word->text.length - before, error));
    }
  }
  return SDLA_OK;
}
