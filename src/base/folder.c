#include "base/folder.h"

#include "base/output.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  const char *name;
  sdla_output *output;
  const char *temporary; /* its path, once it is in the temporary folder */
} member;

struct sdla_new_folder {
  sdla_arena *arena;
  const char *path;
  const char *temporary; /* NULL but during the commit */
  SDLA_LIST(member) files;
};

static void discard(void *resource) {
  sdla_new_folder *folder = resource;
  if (!folder->temporary) return;
  SDLA_EACH (file, folder->files)
    if (file->temporary) unlink(file->temporary);
  rmdir(folder->temporary);
}

static bool is_empty_folder(const char *path) {
  DIR *folder = opendir(path);
  if (!folder) return false;
  int entries = 0;
  for (const struct dirent *entry; (entry = readdir(folder));)
    entries += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
  closedir(folder);
  return entries == 0;
}

sdla_status sdla_new_folder_open(sdla_arena *arena, const char *path, sdla_new_folder **out, sdla_error *error) {
  sdla_new_folder *folder = *out = SDLA_NEW(arena, sdla_new_folder, 1);
  int length = (int)strlen(path);
  while (length > 1 && path[length - 1] == '/') length--;
  *folder = (sdla_new_folder){.arena = arena, .path = sdla_arena_format(arena, "%.*s", length, path)};
  if (!length) return SDLA_REFUSE(error, "the folder's name is empty");
  if (sdla_path_exists(folder->path) && !is_empty_folder(folder->path))
    return SDLA_REFUSE(error, "%s: it exists already; remove it, or name a new folder", path);
  sdla_arena_defer(arena, discard, folder);
  SDLA_TRY_IN(sdla_folder_create(arena, dirname(sdla_arena_format(arena, "%s", folder->path)), error), error, "%s",
              path);
  return SDLA_OK;
}

sdla_status sdla_new_folder_add(sdla_new_folder *folder, const char *name, sdla_output **out, sdla_error *error) {
  const char *path = sdla_arena_format(folder->arena, "%s/%s", folder->path, name);
  SDLA_TRY(sdla_output_open_beside(folder->arena, folder->path, path, out, error));
  *SDLA_PUSH(folder->arena, folder->files) = (member){name, *out};
  return SDLA_OK;
}

static sdla_status fail_to_write(const sdla_new_folder *folder, sdla_error *error) {
  return SDLA_FAIL(error, SDLA_IO_FAILED, "%s: cannot write: %s", folder->path, strerror(errno));
}

sdla_status sdla_new_folder_commit(sdla_new_folder *folder, sdla_error *error) {
  SDLA_EACH (file, folder->files) SDLA_TRY(sdla_output_settle(file->output, error));
  const char *temporary = sdla_temporary_name(folder->arena, folder->path);
  if (mkdir(temporary, 0777) != 0) return fail_to_write(folder, error);
  folder->temporary = temporary;
  SDLA_EACH (file, folder->files) {
    file->temporary = sdla_arena_format(folder->arena, "%s/%s", temporary, file->name);
    SDLA_TRY(sdla_output_name(file->output, file->temporary, error));
  }
  if (rename(temporary, folder->path) != 0) return fail_to_write(folder, error);
  folder->temporary = NULL;
  return SDLA_OK;
}
