#include "fuzz/drivers/trial.h"

#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sdla_arena *process_arena;

static void remove_staged(void) { sdla_arena_destroy(process_arena); }

const char *fuzz_stage(const void *bytes, size_t length) {
  static const char *path;
  if (!path) {
    process_arena = sdla_arena_create();
    if (!process_arena || atexit(remove_staged)) abort();
    path = sdla_arena_format(process_arena, "%s/%s", test_folder(process_arena), fuzz_file_name);
  }
  /* Not sdla_file_write, which waits for the disk; and ext4 waits too for a file that is truncated and rewritten. */
  unlink(path);
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(bytes, 1, length, file) != length || fclose(file)) abort();
  return path;
}

typedef struct {
  sdla_arena *arena;
  const char *path;
} trial;

static sdla_status read_guarded(void *context, sdla_error *error) {
  const trial *input = context;
  return fuzz_read(input->arena, input->path, error);
}

sdla_status fuzz_try(const char *path, int64_t allocations, sdla_error *error) {
  trial input = {sdla_arena_create(), path};
  if (!input.arena) abort();
  sdla_arena_fail_after(input.arena, allocations);
  error->message[0] = 0;
  sdla_status status = sdla_arena_guard(input.arena, read_guarded, &input, error);
  sdla_arena_destroy(input.arena);
  if (status != SDLA_OK && !error->message[0]) abort();
  return status;
}
