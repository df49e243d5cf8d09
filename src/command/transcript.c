#include "command/transcript.h"

#include "command/split_options.h"
#include "import/npy.h"

#include <string.h>

static sdla_status stream_from(sdla_transcript *t, size_t start, sdla_error *error) {
  if (!t->echo) return SDLA_OK;
  SDLA_TRY(sdla_stream(t->invocation, t->echo, strlen(t->echo), error));
  t->echo = "";
  return sdla_stream(t->invocation, sdla_text_string(&t->text) + start, t->text.length - start, error);
}

sdla_status sdla_transcript_take(void *context, int32_t token, const float *logits, sdla_error *error) {
  sdla_transcript *t = context;
  sdla_arena *arena = t->invocation->arena;
  if (t->row_bytes) {
    const float *row = sdla_arena_copy(arena, logits, 1, t->row_bytes);
    *SDLA_PUSH(arena, t->logits) = row;
  }
  if (!t->detokenizer) return SDLA_OK;
  size_t start = t->text.length;
  sdla_detokenizer_push(t->detokenizer, token, &t->text);
  return stream_from(t, start, error);
}

sdla_status sdla_transcripts_finish(sdla_transcript *transcripts, int32_t count, sdla_output *logits_file,
                                    sdla_error *error) {
  int64_t rows = 0;
  for (sdla_transcript *t = transcripts; t < transcripts + count; t++) {
    rows += t->logits.count;
    if (!t->detokenizer) continue;
    size_t start = t->text.length;
    sdla_detokenizer_finish(t->detokenizer, &t->text);
    SDLA_TRY(stream_from(t, start, error));
  }
  if (!logits_file) return SDLA_OK;
  sdla_npy_write_header(logits_file, SDLA_SHAPE(rows, (int64_t)(transcripts->row_bytes / sizeof(float))));
  for (const sdla_transcript *t = transcripts; t < transcripts + count; t++)
    SDLA_EACH (row, t->logits) sdla_output_write(logits_file, *row, t->row_bytes);
  return sdla_output_commit(logits_file, error);
}

static void summarise_phase(sdla_text *text, const json_t *result, const char *phase) {
  const json_t *steps = sdla_tree_at(result, phase);
  double tokens = sdla_number_at(steps, "tokens");
  if (tokens == 0) return;
  sdla_text_print(text, "\n%s, %s token%s\n", phase, sdla_count_at(text->arena, steps, "tokens"),
                  tokens == 1 ? "" : "s");
  sdla_grid grid = sdla_summary_steps(text->arena, steps);
  sdla_grid_print(&grid, text);
}

static void summarise_ids(sdla_text *text, const json_t *sequence) {
  const json_t *id;
  size_t index;
  json_array_foreach (sdla_tree_at(sequence, "output_ids"), index, id)
    sdla_text_print(text, "%s%lld", index ? "," : "output ids: ", json_integer_value(id));
}

/* Gives how the generation ended. */
static const char *summarise_outputs(sdla_text *text, const json_t *result) {
  const json_t *sequences = sdla_tree_at(result, "sequences"), *sequence;
  size_t index;
  json_array_foreach (sequences, index, sequence) {
    const char *output = json_string_value(sdla_tree_at(sequence, "text"));
    sdla_text_print(text, "%zu: %s", index + 1, output ? output : "");
    if (!output) summarise_ids(text, sequence);
    sdla_text_print(text, index + 1 < json_array_size(sequences) ? "\n" : "\n\n");
  }
  if (sequences) return sdla_arena_format(text->arena, "%zu prompt%s in mixed batches", index, index == 1 ? "" : "s");
  if (json_is_null(sdla_tree_at(result, "text"))) {
    summarise_ids(text, result);
    sdla_text_print(text, "\n\n");
  }
  if (strcmp(sdla_text_at(result, "finish_reason"), "stop") == 0) return "stopped at the end of the text";
  return sdla_arena_format(text->arena, "stopped at --max-tokens %zu",
                           json_array_size(sdla_tree_at(result, "output_ids")));
}

void sdla_summary_generation(sdla_text *text, const json_t *result) {
  const char *ending = summarise_outputs(text, result);
  sdla_text_print(text, "%s on %s in %s: %s\n", sdla_text_at(result, "inputs.model"),
                  sdla_chips_text(text->arena, result), sdla_formats_text(text->arena, result), ending);
  summarise_phase(text, result, "prefill");
  summarise_phase(text, result, "decode");
}
