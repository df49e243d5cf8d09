/* A script is what a control program does, as far as time can tell: a tree of instructions with their demands, and of
 * bodies that are repeated. Equal scripts are one object, so pointers compare them. */
#pragma once

#include "sim/timing/demand.h"

typedef struct sdla_script sdla_script;

/* An instruction, or a body to repeat. No padding, so that steps compare with memcmp. */
typedef struct {
  int64_t operations; /* that the control processor runs first */
  const sdla_script *body;
  int64_t repeats;
  const sdla_profile *profile;
  sdla_demand demand;
} sdla_script_step;

struct sdla_script {
  const sdla_script_step *steps;
  int32_t count;              /* above 0 in a body */
  int32_t number;             /* in order of making */
  int64_t closing_operations; /* after the last step */
  uint64_t hash;
  sdla_script *next; /* in its bucket */
};

/* Start from zeros, with an arena. */
typedef struct {
  sdla_arena *arena;
  sdla_script **buckets;
  int32_t bucket_count, script_count;
  int64_t step_count;
} sdla_script_table;

/* The one script that has these steps, which it copies. */
const sdla_script *sdla_script_intern(sdla_script_table *table, const sdla_script_step *steps, int32_t count,
                                      int64_t closing_operations);

typedef struct {
  const sdla_script *script;
  int32_t next;
  int64_t remaining; /* repeats after this one */
  int64_t entries;   /* how often a loop has begun at this depth, which tells one run of a loop from the next */
} sdla_frame;

/* A place in a script. Frame 0 is the whole script. */
typedef struct {
  int32_t depth;
  int32_t turned; /* the depth whose loop the latest move took round, or 0 */
  sdla_frame frames[SDLA_MAX_NESTING + 1];
} sdla_cursor;

/* Moves to the next instruction, or gives NULL at the end. Adds the control operations on the way. */
static inline const sdla_script_step *sdla_cursor_next(sdla_cursor *cursor, double *operations) {
  cursor->turned = 0;
  for (;;) {
    sdla_frame *frame = &cursor->frames[cursor->depth];
    if (frame->next < frame->script->count) {
      const sdla_script_step *step = &frame->script->steps[frame->next++];
      *operations += (double)step->operations;
      if (!step->body) return step;
      frame = &cursor->frames[++cursor->depth];
      *frame = (sdla_frame){.script = step->body, .remaining = step->repeats - 1, .entries = frame->entries + 1};
      continue;
    }
    *operations += (double)frame->script->closing_operations;
    if (frame->remaining > 0) {
      frame->remaining--;
      frame->next = 0;
      cursor->turned = cursor->depth;
    } else if (cursor->depth > 0) {
      cursor->depth--;
    } else {
      return NULL;
    }
  }
}
