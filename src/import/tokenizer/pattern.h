/* The patterns of tokenizer.json, which are written for Oniguruma, run by PCRE2. All text must be valid UTF-8. */
#pragma once

#include "base/json.h"

/* What `tokenizers` counts as part of a word outside of a file's own patterns. For use inside a character class. */
#define SDLA_WORD_CHARACTERS "\\w\\p{Join_Control}"

typedef struct sdla_pattern sdla_pattern;

sdla_status sdla_pattern_compile(sdla_arena *arena, sdla_bytes source, bool literal, const sdla_pattern **out,
                                 sdla_error *error);
/* From a step's "pattern": {"String": ...} or {"Regex": ...}. */
sdla_status sdla_pattern_read(sdla_arena *arena, const json_t *step, const sdla_pattern **out, sdla_error *error);

typedef struct {
  size_t start, end;
  bool matched;
} sdla_span;

/* The changing part of a search, so that threads may share patterns. */
typedef struct {
  sdla_arena *arena;
  void *match_data, *match_context;
  SDLA_LIST(sdla_span) spans;
  /* A file's patterns and replacements could take any time and memory, so both are held in proportion to the text. */
  int64_t steps_left, bytes_left;
  size_t place; /* of the search's last step */
} sdla_matcher;

sdla_matcher *sdla_matcher_create(sdla_arena *arena);
/* Allows the work for so many more bytes of text. */
void sdla_matcher_allow(sdla_matcher *matcher, size_t bytes);
/* Counts the bytes by which a step makes text longer. Replacing counts its own. */
sdla_status sdla_matcher_grow(sdla_matcher *matcher, size_t bytes, sdla_error *error);

/* Sets the matcher's spans to the matches, empty ones included, and the gaps around them, in order. */
sdla_status sdla_pattern_split(sdla_matcher *matcher, const sdla_pattern *pattern, sdla_bytes text, sdla_error *error);
/* Replaces every match. The new text is in the matcher's arena. */
sdla_status sdla_pattern_replace(sdla_matcher *matcher, const sdla_pattern *pattern, sdla_bytes replacement,
                                 sdla_bytes *text, sdla_error *error);
bool sdla_pattern_occurs(sdla_matcher *matcher, const sdla_pattern *pattern, sdla_bytes text);
