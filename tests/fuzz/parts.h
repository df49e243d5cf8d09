/* For readers of several files: one input holds them all, each ended by a line of "@@". */
#pragma once

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FUZZ_END_OF_PART "\n@@\n"

/* Takes the next part from the input. It is empty once the input is. */
static inline sdla_bytes fuzz_next_part(sdla_bytes *input) {
  const char *end = memmem(input->bytes, input->length, FUZZ_END_OF_PART, strlen(FUZZ_END_OF_PART));
  sdla_bytes part = {input->bytes, end ? (size_t)(end - input->bytes) : input->length};
  size_t taken = part.length + (end ? strlen(FUZZ_END_OF_PART) : 0);
  *input = (sdla_bytes){input->bytes + taken, input->length - taken};
  return part;
}

static inline void fuzz_remove(void *path) { unlink(path); }

/* Makes a file beside the input, until the arena goes. Empty content makes none, and gives NULL. */
static inline const char *fuzz_write_beside(sdla_arena *arena, const char *input_path, const char *name,
                                            sdla_bytes content) {
  if (!content.length) return NULL;
  char *path = sdla_arena_format(arena, "%.*s/%s", (int)(strrchr(input_path, '/') - input_path), input_path, name);
  sdla_arena_defer(arena, fuzz_remove, path);
  FILE *file = fopen(path, "wbe");
  if (!file || fwrite(content.bytes, 1, content.length, file) != content.length || fclose(file) != 0) abort();
  return path;
}
