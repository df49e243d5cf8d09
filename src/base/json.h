/* Reading JSON as Python writes it, and as people edit it. */
#pragma once

#include "base/file.h"

#include <jansson.h>

/* Parses an object, which the arena owns; `name` is the file's, for messages. Duplicate keys are refused. Integers too
 * long for 64 bits become reals, Infinity becomes 1e308, and NaN becomes the string "NaN". */
sdla_status sdla_json_parse(sdla_arena *arena, const char *name, sdla_bytes text, json_t **out, sdla_error *error);
/* The same from a file, which may also have comments and trailing commas. */
sdla_status sdla_json_load(sdla_arena *arena, const char *path, size_t limit_bytes, json_t **out, sdla_error *error);

/* A new reference to any value in standard JSON, or NULL with the cause. */
json_t *sdla_json_parse_strictly(sdla_arena *arena, sdla_bytes text, json_error_t *cause);

/* Objects one after another, as in JSON Lines, or in one array. */
typedef struct {
  const char *path, *next, *end;
  int64_t line, next_line; /* `line` is where the latest object starts, from 1 */
  bool in_array;
} sdla_json_lines;

/* Whether the text looks like such. If so, its comments and trailing commas are blanked. */
bool sdla_json_lines_start(const char *path, char *text, sdla_json_lines *out);
/* Gives NULL at the end. The arena owns the object. */
sdla_status sdla_json_lines_next(sdla_arena *arena, sdla_json_lines *lines, json_t **out, sdla_error *error);

/* These take a number with or without quotes, and 4096.0 for 4096. The first gives NAN for anything else. */
double sdla_json_number(const json_t *value);
bool sdla_json_whole(const json_t *value, int64_t *out);

/* Hands a new reference to the arena and returns it. NULL counts as out of memory. */
json_t *sdla_json_keep(sdla_arena *arena, json_t *value);
