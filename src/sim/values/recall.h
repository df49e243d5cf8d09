/* Remembers what steering calls did, by their arguments and the integers that they read: layers and chips that are
 * given the same choices of experts sort them once. */
#pragma once

#include "sim/values/steering.h"

typedef struct sdla_recall sdla_recall;

/* One call, on one chip or on all of those that exchange messages in it. */
typedef struct {
  const sdla_program *program;
  const sdla_call *call;
  const sdla_steering *steering;
  const int64_t *arguments;
  const sdla_bound *parameters; /* by chip, and then by number */
  int32_t chip;                 /* the first; 0 unless the kernel reads it */
  int32_t chips;
} sdla_steered_call;

sdla_recall *sdla_recall_create(sdla_arena *arena);
/* True if it has made the call's writes and set each chip's take, unless those are NULL, from memory. */
bool sdla_recall_repeat(sdla_recall *recall, const sdla_steered_call *call, sdla_take *takes);
/* Once the call that could not be repeated has run. The takes' tracks must live as long as the recall. */
void sdla_recall_keep(sdla_recall *recall, const sdla_steered_call *call, const sdla_take *takes);
