/* Reading files, and writing them atomically. Every error names the path. */
#pragma once

#include "base/arena.h"

typedef struct {
  const char *bytes;
  size_t length;
} sdla_bytes;

bool sdla_path_exists(const char *path);
bool sdla_path_is_folder(const char *path);
/* A regular file that is not empty. A pipe, a device or a file of /proc could keep its reader waiting. */
bool sdla_path_holds_data(const char *path);
/* Whether they name the same file, which need not exist yet. */
bool sdla_paths_meet(sdla_arena *arena, const char *a, const char *b);
/* The last part of a path, without its extension. */
const char *sdla_path_stem(sdla_arena *arena, const char *path);
/* Creates a folder and its missing parents. */
sdla_status sdla_folder_create(sdla_arena *arena, const char *path, sdla_error *error);

/* Says that an option will replace the file. Until the arena goes, its family is refused when it reads that file, by
 * whatever name. Borrows the texts. */
void sdla_path_reserve(sdla_arena *arena, const char *path, const char *option);
/* Repeats that refusal, after a reader that keeps its errors to itself. */
sdla_status sdla_check_reserved_paths(sdla_arena *arena, sdla_error *error);

/* Reads a whole file or pipe, and puts a zero byte after it. One longer than limit_bytes is refused. */
sdla_status sdla_file_read(sdla_arena *arena, const char *path, size_t limit_bytes, sdla_bytes *out, sdla_error *error);
/* As sdla_file_read, giving UTF-8 without a byte-order mark from UTF-8, -16 or -32. Zero bytes are refused. */
sdla_status sdla_file_read_text(sdla_arena *arena, const char *path, size_t limit_bytes, sdla_bytes *out,
                                sdla_error *error);
/* As sdla_file_read_text, for a table or settings that a person saved. It also takes gzip, Windows-1252 and a Markdown
 * fence, and names a format that it cannot take. The text is valid UTF-8, and is the caller's to change. */
sdla_status sdla_file_read_document(sdla_arena *arena, const char *path, size_t limit_bytes, sdla_bytes *out,
                                    sdla_error *error);
/* Maps a file, read-only, until the arena goes. */
sdla_status sdla_file_map(sdla_arena *arena, const char *path, sdla_bytes *out, sdla_error *error);

/* A file being written. It takes its path's place on commit; if its arena goes first, nothing is left of it. Open it
 * before long work, so that an unwritable path is reported at once. */
typedef struct sdla_output sdla_output;

sdla_status sdla_output_open(sdla_arena *arena, const char *path, sdla_output **out, sdla_error *error);
/* Buffered. A failure is reported by the commit. */
void sdla_output_write(sdla_output *output, const void *bytes, size_t length);
sdla_status sdla_output_commit(sdla_output *output, sdla_error *error);

/* Open, write and commit. */
sdla_status sdla_file_write(sdla_arena *arena, const char *path, const void *bytes, size_t length, sdla_error *error);
