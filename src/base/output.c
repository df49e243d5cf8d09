/* Atomic writing: to a file in the target's folder, which is renamed over the target once it is whole. Where the file
 * system allows, that file has no name until then, so that even a process that is killed leaves nothing. */
#include "base/output.h"

#include "base/integer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FILES "/proc/self/fd"

struct sdla_output {
  sdla_arena *arena;
  const char *path;
  const char *target;    /* NULL for a device or a pipe, which is written in place */
  const char *temporary; /* NULL while the file has no name, and once it has its own */
  FILE *stream;
  int first_errno;
};

static void discard(void *resource) {
  sdla_output *output = resource;
  if (output->stream) fclose(output->stream);
  if (output->temporary) unlink(output->temporary);
  output->stream = NULL;
  output->temporary = NULL;
}

static sdla_output *create(sdla_arena *arena, const char *path) {
  sdla_output *output = SDLA_NEW(arena, sdla_output, 1);
  *output = (sdla_output){arena, sdla_arena_format(arena, "%s", *path ? path : "''")};
  sdla_arena_defer(arena, discard, output);
  return output;
}

static void note_failure(sdla_output *output, bool failed) {
  if (failed && !output->first_errno) output->first_errno = errno ? errno : EIO;
}

static sdla_status outcome(sdla_output *output, sdla_error *error) {
  if (!output->first_errno) return SDLA_OK;
  discard(output);
  if (output->first_errno == ENOMEM) sdla_arena_exhausted(output->arena);
  return SDLA_FAIL(error, SDLA_IO_FAILED, "%s: cannot write: %s", output->path, strerror(output->first_errno));
}

const char *sdla_temporary_name(sdla_arena *arena, const char *path) {
  enum { SUFFIX_BYTES = 32 };
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  int length = (int)(name - path + sdla_min((int64_t)strlen(name), NAME_MAX - SUFFIX_BYTES));
  for (int attempt = 0;; attempt++) {
    const char *temporary = sdla_arena_format(arena, "%.*s.%d-%d.partial", length, path, (int)getpid(), attempt);
    if (lstat(temporary, &(struct stat){0}) != 0) return temporary;
  }
}

static void open_temporary(sdla_output *output) {
  const char *folder = dirname(sdla_arena_format(output->arena, "%s", output->target));
  int file = sdla_path_exists(OPEN_FILES) ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
  while (file < 0 && !output->first_errno) {
    const char *name = sdla_temporary_name(output->arena, output->target);
    file = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (file >= 0) output->temporary = name;
    note_failure(output, file < 0 && errno != EEXIST);
  }
  if (file < 0) return;
  output->stream = fdopen(file, "wb");
  note_failure(output, !output->stream);
  if (!output->stream) close(file);
}

sdla_status sdla_output_open_beside(sdla_arena *arena, const char *place, const char *path, sdla_output **out,
                                    sdla_error *error) {
  sdla_output *output = *out = create(arena, path);
  output->target = place;
  open_temporary(output);
  return outcome(output, error);
}

sdla_status sdla_output_open(sdla_arena *arena, const char *path, sdla_output **out, sdla_error *error) {
  sdla_output *output = *out = create(arena, path);
  struct stat old;
  bool exists = stat(path, &old) == 0;
  /* A name that can never be given is reported now, and not after the work. */
  note_failure(output, !exists && (errno != ENOENT || !*path || path[strlen(path) - 1] == '/'));
  note_failure(output, exists && access(path, W_OK) != 0);
  SDLA_TRY(outcome(output, error));
  if (exists && !S_ISREG(old.st_mode)) {
    output->stream = fopen(path, "wbe");
    note_failure(output, !output->stream);
    return outcome(output, error);
  }
  char resolved[PATH_MAX];
  output->target = realpath(path, resolved) ? sdla_arena_format(arena, "%s", resolved) : output->path;
  open_temporary(output);
  if (exists && output->stream) fchmod(fileno(output->stream), old.st_mode & 0777);
  return outcome(output, error);
}

void sdla_output_write(sdla_output *output, const void *bytes, size_t length) {
  if (length && !output->first_errno) note_failure(output, fwrite(bytes, 1, length, output->stream) != length);
}

sdla_status sdla_output_settle(sdla_output *output, sdla_error *error) {
  note_failure(output, fflush(output->stream) != 0);
  if (output->target && !output->first_errno) note_failure(output, fsync(fileno(output->stream)) != 0);
  return outcome(output, error);
}

/* A link cannot replace a file, so the file has a temporary name for a moment. */
static void link_temporary(sdla_output *output, const char *target) {
  const char *file = sdla_arena_format(output->arena, OPEN_FILES "/%d", fileno(output->stream));
  while (!output->temporary && !output->first_errno) {
    const char *name = sdla_temporary_name(output->arena, target);
    if (linkat(AT_FDCWD, file, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0) output->temporary = name;
    note_failure(output, !output->temporary && errno != EEXIST);
  }
}

sdla_status sdla_output_name(sdla_output *output, const char *target, sdla_error *error) {
  if (target) link_temporary(output, target);
  note_failure(output, fclose(output->stream) != 0);
  output->stream = NULL;
  if (target && !output->first_errno) note_failure(output, rename(output->temporary, target) != 0);
  if (!output->first_errno) output->temporary = NULL;
  return outcome(output, error);
}

sdla_status sdla_output_commit(sdla_output *output, sdla_error *error) {
  SDLA_TRY(sdla_output_settle(output, error));
  return sdla_output_name(output, output->target, error);
}

sdla_status sdla_file_write(sdla_arena *arena, const char *path, const void *bytes, size_t length, sdla_error *error) {
  sdla_output *output;
  SDLA_TRY(sdla_output_open(arena, path, &output, error));
  sdla_output_write(output, bytes, length);
  return sdla_output_commit(output, error);
}
