/* What becomes of one prompt's tokens as they are chosen: text, which may be streamed, and logits; and how
 * they are shown at the end. */
#pragma once

#include "command/model_options.h"

typedef struct {
  sdla_invocation *invocation;
  sdla_detokenizer *detokenizer; /* NULL without a tokenizer */
  const char *echo;              /* the prompt, until it has been streamed; NULL among several, where nothing is */
  sdla_text text;
  size_t row_bytes; /* of the logits, if they are kept */
  SDLA_LIST(const float *) logits;
} sdla_transcript;

/* A generation's `on_token`, whose context is a transcript. */
sdla_status sdla_transcript_take(void *context, int32_t token, const float *logits, sdla_error *error);
/* Ends their texts, and commits their logits unless the file is NULL. */
sdla_status sdla_transcripts_finish(sdla_transcript *transcripts, int32_t count, sdla_output *logits_file,
                                    sdla_error *error);

/* The summary of `run`. */
void sdla_summary_generation(sdla_text *text, const json_t *result);
