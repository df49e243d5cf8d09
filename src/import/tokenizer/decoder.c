/* Decoders, streaming: each step takes one string at a time, and hands on what no later token can change. */
#include "import/tokenizer/fields.h"
#include "import/tokenizer/stages.h"
#include "import/tokenizer/unicode.h"

#include <ctype.h>
#include <stdlib.h>

typedef enum { BYTE_LEVEL, REPLACE, BYTE_FALLBACK, FUSE, STRIP, METASPACE } step_type;
static const char *const types[] = {"ByteLevel", "Replace", "ByteFallback", "Fuse", "Strip", "Metaspace", NULL};

typedef struct {
  step_type type;
  bool fused; /* its strings are the parts of one text, not tokens */
  const sdla_pattern *pattern;
  sdla_bytes content;
  sdla_prepend_scheme scheme;
  int32_t start, stop;
} decoder_step;

struct sdla_decoder {
  SDLA_LIST(decoder_step) steps;
  bool fused, spaced;
  sdla_bytes *spellings; /* by id; bytes is NULL for special tokens and unused ids */
  int32_t ids;
};

static sdla_status read_fields(sdla_arena *arena, const json_t *fields, decoder_step *step, sdla_error *error) {
  sdla_metaspace space = {0};
  switch (step->type) {
  case REPLACE:
    SDLA_TRY(sdla_pattern_read(arena, fields, &step->pattern, error));
    return sdla_field_string(arena, fields, "content", &step->content, error);
  case STRIP:
    SDLA_TRY(sdla_field_count(fields, "start", &step->start, error));
    SDLA_TRY(sdla_field_count(fields, "stop", &step->stop, error));
    return sdla_field_character(arena, fields, "content", &step->content, error);
  case METASPACE:
    SDLA_TRY(sdla_metaspace_read(arena, fields, &space, error));
    step->scheme = space.scheme;
    step->content = sdla_bytes_of(" ");
    return sdla_pattern_compile(arena, space.replacement, true, &step->pattern, error);
  default: return SDLA_OK;
  }
}

static sdla_status add_step(sdla_arena *arena, void *stage, int type, const json_t *fields, sdla_error *error) {
  sdla_decoder *decoder = stage;
  if (decoder->fused && type != STRIP && type != FUSE)
    return SDLA_REFUSE(error, "not supported after Fuse or ByteLevel, where it would need the whole text");
  decoder_step *step = SDLA_PUSH(arena, decoder->steps);
  *step = (decoder_step){.type = (step_type)type, .fused = decoder->fused};
  decoder->fused |= type == FUSE || type == BYTE_LEVEL;
  return read_fields(arena, fields, step, error);
}

static void list_spellings(sdla_arena *arena, const sdla_vocabulary *vocabulary, const sdla_added_tokens *added,
                           sdla_decoder *decoder) {
  decoder->ids = vocabulary->largest_id + 1;
  SDLA_EACH (token, added->tokens) {
    if (token->id >= decoder->ids) decoder->ids = token->id + 1;
  }
  decoder->spellings = SDLA_NEW(arena, sdla_bytes, decoder->ids);
  for (const sdla_vocabulary_entry *entry = vocabulary->slots; entry <= vocabulary->slots + vocabulary->mask; entry++)
    if (entry->bytes) decoder->spellings[entry->id] = (sdla_bytes){entry->bytes, entry->length};
  SDLA_EACH (token, added->tokens) decoder->spellings[token->id] = token->special ? (sdla_bytes){0} : token->content;
}

sdla_status sdla_decoder_read(sdla_arena *arena, const json_t *description, const sdla_vocabulary *vocabulary,
                              const sdla_added_tokens *added, const sdla_decoder **out, sdla_error *error) {
  static const sdla_step_reader reader = {"decoders", types, add_step};
  sdla_decoder *decoder = SDLA_NEW(arena, sdla_decoder, 1);
  decoder->spaced = !description;
  list_spellings(arena, vocabulary, added, decoder);
  *out = decoder;
  return sdla_steps_read(arena, &reader, description, decoder, error);
}

typedef struct {
  sdla_text held;
  int32_t stripped; /* characters that Strip has taken from the start */
  bool started;
} step_state;

struct sdla_detokenizer {
  const sdla_decoder *decoder;
  sdla_matcher *matcher;
  step_state *states; /* one for each step, and one for the output */
};

sdla_detokenizer *sdla_detokenizer_create(sdla_arena *arena, const sdla_tokenizer *tokenizer, bool continues) {
  sdla_detokenizer *stream = SDLA_NEW(arena, sdla_detokenizer, 1);
  stream->decoder = tokenizer->decoder;
  stream->matcher = sdla_matcher_create(arena);
  stream->states = SDLA_NEW(arena, step_state, stream->decoder->steps.count + 1);
  for (int32_t i = 0; i <= stream->decoder->steps.count; i++)
    stream->states[i] = (step_state){.held.arena = arena, .started = continues};
  return stream;
}

static void feed(sdla_detokenizer *stream, int32_t index, sdla_bytes string, sdla_text *text);

static void hand_on_replacement(sdla_detokenizer *stream, int32_t index, sdla_text *text) {
  feed(stream, index + 1, sdla_bytes_of("\xef\xbf\xbd"), text);
}

static void keep_from(sdla_text *held, size_t start) {
  held->length -= start;
  if (held->length) memmove(held->bytes, held->bytes + start, held->length);
}

/* A token with a character that spells no byte, as an added token may have, stands for itself. */
static void hold_spelled_bytes(sdla_text *held, sdla_bytes token) {
  const size_t before = held->length;
  for (size_t at = 0; at < token.length;) {
    int32_t byte = sdla_character_to_byte(sdla_utf8_next(token, &at));
    if (byte < 0) {
      held->length = before;
      sdla_text_append(held, token.bytes, token.length);
      return;
    }
    sdla_text_append(held, &(char){(char)byte}, 1);
  }
}

static void release_characters(sdla_detokenizer *stream, int32_t index, bool last, sdla_text *text) {
  sdla_text *held = &stream->states[index].held;
  size_t at = 0;
  for (size_t length; at < held->length; at += length) {
    sdla_utf8_state state = sdla_utf8_scan((sdla_bytes){held->bytes + at, held->length - at}, &length);
    if (state == SDLA_UTF8_CUT && !last) break;
    if (state == SDLA_UTF8_WHOLE) {
      feed(stream, index + 1, (sdla_bytes){held->bytes + at, length}, text);
    } else {
      hand_on_replacement(stream, index, text);
    }
  }
  keep_from(held, at);
}

/* One bad byte spoils its whole run, so no part of a run is known before its end. */
static void release_run(sdla_detokenizer *stream, int32_t index, sdla_text *text) {
  sdla_text *held = &stream->states[index].held;
  const sdla_bytes run = sdla_bytes_of_text(held);
  if (sdla_utf8_valid_length(run) < run.length) {
    for (size_t i = 0; i < run.length; i++) hand_on_replacement(stream, index, text);
  } else if (run.length) {
    feed(stream, index + 1, run, text);
  }
  held->length = 0;
}

static bool hold_byte_token(sdla_text *held, sdla_bytes token) {
  if (token.length != strlen("<0x00>") || !sdla_bytes_start_with(token, sdla_bytes_of("<0x")) ||
      token.bytes[5] != '>' || !isxdigit((unsigned char)token.bytes[3]) || !isxdigit((unsigned char)token.bytes[4]))
    return false;
  sdla_text_append(held, &(char){(char)strtol(token.bytes + 3, NULL, 16)}, 1);
  return true;
}

/* On fused text, what may be its end is held back until more comes. */
static void strip(sdla_detokenizer *stream, int32_t index, sdla_bytes string, sdla_text *text) {
  const decoder_step *step = &stream->decoder->steps.items[index];
  step_state *state = &stream->states[index];
  if (!step->fused) *state = (step_state){.held = state->held};
  for (; !state->started && state->stripped < step->start && sdla_bytes_start_with(string, step->content);
       state->stripped++)
    string = sdla_bytes_slice(string, step->content.length, string.length);
  state->started |= string.length > 0;
  sdla_text_append(&state->held, string.bytes, string.length);
  sdla_bytes kept = sdla_bytes_of_text(&state->held);
  for (int32_t i = 0; i < step->stop && kept.length >= step->content.length; i++) {
    if (memcmp(kept.bytes + kept.length - step->content.length, step->content.bytes, step->content.length) != 0) break;
    kept.length -= step->content.length;
  }
  feed(stream, index + 1, kept, text);
  keep_from(&state->held, step->fused ? kept.length : state->held.length);
}

static sdla_bytes replace(sdla_matcher *matcher, const decoder_step *step, step_state *state, sdla_bytes token) {
  bool drops = step->type == METASPACE && !state->started && step->scheme != SDLA_PREPEND_NEVER;
  state->started = true;
  sdla_error ignored; /* a pattern that gives up on a token leaves it as it is */
  sdla_pattern_replace(matcher, step->pattern, drops ? sdla_bytes_of("") : step->content, &token, &ignored);
  return token;
}

static void feed(sdla_detokenizer *stream, int32_t index, sdla_bytes string, sdla_text *text) {
  step_state *state = &stream->states[index];
  if (index == stream->decoder->steps.count) {
    if (stream->decoder->spaced && state->started) sdla_text_append(text, " ", 1);
    state->started = true;
    sdla_text_append(text, string.bytes, string.length);
    return;
  }
  const decoder_step *step = &stream->decoder->steps.items[index];
  switch (step->type) {
  case BYTE_LEVEL:
    hold_spelled_bytes(&state->held, string);
    release_characters(stream, index, false, text);
    break;
  case BYTE_FALLBACK:
    if (hold_byte_token(&state->held, string)) break;
    release_run(stream, index, text);
    feed(stream, index + 1, string, text);
    break;
  case STRIP: strip(stream, index, string, text); break;
  case FUSE: feed(stream, index + 1, string, text); break;
  default: feed(stream, index + 1, replace(stream->matcher, step, state, string), text);
  }
}

void sdla_detokenizer_push(sdla_detokenizer *detokenizer, int32_t token, sdla_text *text) {
  const sdla_decoder *decoder = detokenizer->decoder;
  if (token < 0 || token >= decoder->ids || !decoder->spellings[token].bytes) return;
  sdla_matcher_allow(detokenizer->matcher, decoder->spellings[token].length);
  feed(detokenizer, 0, decoder->spellings[token], text);
}

void sdla_detokenizer_finish(sdla_detokenizer *detokenizer, sdla_text *text) {
  for (int32_t i = 0; i < detokenizer->decoder->steps.count; i++) {
    step_type type = detokenizer->decoder->steps.items[i].type;
    if (type == BYTE_LEVEL) release_characters(detokenizer, i, true, text);
    if (type == BYTE_FALLBACK) release_run(detokenizer, i, text);
  }
}
