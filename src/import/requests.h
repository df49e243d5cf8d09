/* Traces of requests to a server. Tables in the dialects of Azure, Vidur and BurstGPT, and JSON Lines in those of
 * Mooncake and LLMServingSim, are told apart by their names for things. */
#pragma once

#include "base/arena.h"

enum { SDLA_TRACE_BLOCK_TOKENS = 512 };

typedef struct {
  double arrival_s; /* after the earliest */
  int32_t input, output;
  int32_t row;         /* in the file, from 0 */
  int32_t first_block; /* of the trace's; -1 where the prompt's blocks have no names */
} sdla_traced_request;

typedef struct {
  sdla_traced_request *requests; /* in order of arrival */
  int32_t count;
  bool timed;               /* or else it has only lengths */
  bool reordered;           /* the file had them in another order */
  bool lacks_seconds;       /* its times are to the minute or the day, or numbers rounded to a few digits */
  const char *unread_times; /* a heading that may be meant for the times which it lacks, or NULL */
  const char *warning;      /* of what may have been misread, or NULL */
  /* A key for each block of a prompt, the last perhaps partial. It stands for that block and all before it. */
  SDLA_LIST(uint64_t) blocks;
} sdla_request_trace;

sdla_status sdla_request_trace_read(sdla_arena *arena, const char *path, sdla_request_trace *out, sdla_error *error);
