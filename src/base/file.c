#include "base/file.h"

#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static sdla_status fail_with_errno(sdla_error *error, const char *path, const char *action) {
  return SDLA_FAIL(error, SDLA_IO_FAILED, "%s: cannot %s: %s", path, action, strerror(errno));
}

bool sdla_path_exists(const char *path) { return access(path, F_OK) == 0; }

bool sdla_path_is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool sdla_path_holds_data(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

static bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

static const char *last_part(const char *path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }

static const char *folder_of(sdla_arena *arena, const char *path) {
  return sdla_arena_format(arena, "%.*s.", (int)(last_part(path) - path), path);
}

bool sdla_paths_meet(sdla_arena *arena, const char *a, const char *b) {
  /* A device such as /dev/null holds nothing that could be replaced. */
  struct stat facts;
  if (stat(a, &facts) == 0 && S_ISCHR(facts.st_mode)) return false;
  return is_same_file(a, b) ||
         (strcmp(last_part(a), last_part(b)) == 0 && is_same_file(folder_of(arena, a), folder_of(arena, b)));
}

const char *sdla_path_stem(sdla_arena *arena, const char *path) {
  const char *name = last_part(path), *dot = strrchr(name, '.');
  return sdla_arena_format(arena, "%.*s", (int)(dot && dot > name ? (size_t)(dot - name) : strlen(name)), name);
}

sdla_status sdla_folder_create(sdla_arena *arena, const char *path, sdla_error *error) {
  char *prefix = sdla_arena_format(arena, "%s/", path);
  for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (!sdla_path_is_folder(prefix) && mkdir(prefix, 0777) != 0 && !sdla_path_is_folder(prefix))
      return fail_with_errno(error, prefix, "create the folder");
    *slash = '/';
  }
  return SDLA_OK;
}

typedef struct sdla_reserved_path {
  struct sdla_reserved_path *next, **list;
  const char *path, *option;
  bool was_asked_for;
} reserved_path;

static void end_reservation(void *resource) {
  reserved_path *ended = resource, **link = ended->list;
  while (*link != ended) link = &(*link)->next;
  *link = ended->next;
}

void sdla_path_reserve(sdla_arena *arena, const char *path, const char *option) {
  if (!sdla_path_holds_data(path)) return;
  reserved_path *added = SDLA_NEW(arena, reserved_path, 1), **list = sdla_arena_reserved_paths(arena);
  *added = (reserved_path){*list, list, path, option};
  *list = added;
  sdla_arena_defer(arena, end_reservation, added);
}

sdla_status sdla_check_reserved_paths(sdla_arena *arena, sdla_error *error) {
  for (const reserved_path *each = *sdla_arena_reserved_paths(arena); each; each = each->next)
    if (each->was_asked_for)
      return SDLA_REFUSE(error, "%s is an input, and --%s would replace it; give each its own file", each->path,
                         each->option);
  return SDLA_OK;
}

static sdla_status check_not_reserved(sdla_arena *arena, const char *path, sdla_error *error) {
  for (reserved_path *each = *sdla_arena_reserved_paths(arena); each; each = each->next)
    each->was_asked_for |= is_same_file(each->path, path);
  return sdla_check_reserved_paths(arena, error);
}

static void close_stream(void *stream) { fclose(stream); }

static void free_buffer(void *buffer) { free(*(char **)buffer); }

/* The buffer is not the arena's own, since that would keep each smaller one that a pipe has outgrown. */
static sdla_status read_stream(sdla_arena *arena, FILE *stream, const char *path, size_t limit_bytes, sdla_bytes *out,
                               sdla_error *error) {
  struct stat status;
  size_t expected = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
  char **buffer = SDLA_NEW(arena, char *, 1);
  sdla_arena_defer(arena, free_buffer, buffer);
  size_t length = 0;
  for (size_t room = expected + 1; expected <= limit_bytes && length <= limit_bytes; room = 2 * room + BUFSIZ) {
    if (room > limit_bytes) room = limit_bytes + 1;
    char *larger = realloc(*buffer, room);
    if (!larger) sdla_arena_exhausted(arena);
    *buffer = larger;
    length += fread(larger + length, 1, room - length, stream);
    if (ferror(stream)) return fail_with_errno(error, path, "read");
    if (length == room) continue;
    larger[length] = '\0';
    *out = (sdla_bytes){larger, length};
    return SDLA_OK;
  }
  return SDLA_REFUSE(error, "%s: larger than the limit of %s for this kind of file", path,
                     sdla_bytes_format(arena, (int64_t)limit_bytes));
}

sdla_status sdla_file_read(sdla_arena *arena, const char *path, size_t limit_bytes, sdla_bytes *out,
                           sdla_error *error) {
  SDLA_TRY(check_not_reserved(arena, path, error));
  sdla_arena *while_open = sdla_arena_child(arena);
  FILE *stream = fopen(path, "rbe");
  if (!stream && errno == ENOMEM) sdla_arena_exhausted(arena);
  if (!stream) return fail_with_errno(error, path, "open");
  sdla_arena_defer(while_open, close_stream, stream);
  sdla_status status = read_stream(arena, stream, path, limit_bytes, out, error);
  sdla_arena_destroy(while_open);
  return status;
}

static void unmap(void *resource) {
  const sdla_bytes *mapping = resource;
  munmap((void *)mapping->bytes, mapping->length);
}

sdla_status sdla_file_map(sdla_arena *arena, const char *path, sdla_bytes *out, sdla_error *error) {
  SDLA_TRY(check_not_reserved(arena, path, error));
  sdla_bytes *mapping = SDLA_NEW(arena, sdla_bytes, 1);
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return fail_with_errno(error, path, "open");
  struct stat status;
  sdla_status result = SDLA_OK;
  *mapping = (sdla_bytes){"", 0};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
    result = SDLA_FAIL(error, SDLA_IO_FAILED, "%s: not a regular file", path);
  } else if (status.st_size > 0) {
    void *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start == MAP_FAILED) result = fail_with_errno(error, path, "map");
    if (start != MAP_FAILED) *mapping = (sdla_bytes){start, (size_t)status.st_size};
  }
  close(file);
  if (mapping->length) sdla_arena_defer(arena, unmap, mapping);
  *out = *mapping;
  return result;
}
