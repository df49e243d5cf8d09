/* The comments with which a saved launch opens:
 *
 *     // sdla launch 1
 *     // chip maia200
 *     // define grid=4,2
 *     // input x=x.npy */
#include "base/caret.h"
#include "import/triton/triton.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LINES = 4096, LONGEST_LINE = 4096 };

static const char *skip_blanks(const char *text) { return text + strspn(text, " \t"); }

/* What follows a word and its blanks; NULL if it is not there, or there is no text. */
static const char *after(const char *text, const char *word) {
  size_t length = strlen(word);
  if (!text || strncmp(text, word, length) != 0 ||
      (isalpha((unsigned char)*word) && !isblank((unsigned char)text[length])))
    return NULL;
  return skip_blanks(text + length);
}

static sdla_status add_assignment(sdla_arena *arena, const char *keyword, const char *text,
                                  sdla_triton_assignments *into, sdla_error *error) {
  sdla_define *added = SDLA_PUSH(arena, *into);
  return sdla_assignment_split(arena, keyword, text, &added->name, &added->value, error);
}

static sdla_status add_input(sdla_arena *arena, const char *path, const char *text, sdla_triton_launch *out,
                             sdla_error *error) {
  SDLA_TRY(add_assignment(arena, "input", text, &out->inputs, error));
  sdla_define *input = &out->inputs.items[out->inputs.count - 1];
  if (*input->value == '/' || strstr(sdla_arena_format(arena, "/%s/", input->value), "/../"))
    return SDLA_REFUSE(error, "a launch names only files within its own folder; delete this line, and give --input %s",
                       text);
  const char *slash = strrchr(path, '/');
  if (slash) input->value = sdla_arena_format(arena, "%.*s/%s", (int)(slash - path), path, input->value);
  return SDLA_OK;
}

static sdla_status read_line(sdla_arena *arena, const char *path, const char *at, sdla_triton_launch *out,
                             sdla_error *error) {
  size_t length = strcspn(at, "\n");
  if (length > LONGEST_LINE) return SDLA_REFUSE(error, "a launch's line has at most %d bytes", LONGEST_LINE);
  while (length && isspace((unsigned char)at[length - 1])) length--;
  const char *line = sdla_arena_format(arena, "%.*s", (int)length, at);
  if (after(line, "define")) return add_assignment(arena, "define", after(line, "define"), &out->defines, error);
  if (after(line, "input")) return add_input(arena, path, after(line, "input"), out, error);
  if (after(line, "chip"))
    out->chip = after(line, "chip");
  else if (after(line, "set"))
    *SDLA_PUSH(arena, out->settings) = after(line, "set");
  else
    return SDLA_REFUSE(
        error, "a launch's line starts with chip, set, define or input; put other comments after an empty line");
  return SDLA_OK;
}

/* The text of the comment on the next line, or NULL. A comment with none ends the launch too. */
static const char *next_comment(const char *at) {
  const char *comment = after(after(at + strcspn(at, "\n"), "\n"), "//");
  return comment && isblank((unsigned char)comment[-1]) && *comment && *comment != '\n' ? comment : NULL;
}

sdla_status sdla_triton_launch_read(sdla_arena *arena, const char *path, const char *text, sdla_triton_launch *out,
                                    sdla_error *error) {
  *out = (sdla_triton_launch){0};
  const char *at = after(after(after(text + strspn(text, " \t\n"), "//"), "sdla"), "launch");
  if (!at) return SDLA_OK;
  sdla_status status = SDLA_OK;
  if (strtol(at, NULL, 10) != SDLA_TRITON_LAUNCH_VERSION)
    status = SDLA_REFUSE(error, "this sdla reads launches of version %d; save it again", SDLA_TRITON_LAUNCH_VERSION);
  for (int count = 0; status == SDLA_OK && next_comment(at); count++) {
    at = next_comment(at);
    status = count < MOST_LINES ? read_line(arena, path, at, out, error)
                                : SDLA_REFUSE(error, "a launch has at most %d lines", MOST_LINES);
  }
  if (status != SDLA_OK) sdla_error_point(error, path, text, at);
  return status;
}

const char *sdla_triton_assigned(const sdla_triton_assignments *assignments, const char *name) {
  const char *found = NULL;
  SDLA_EACH (each, *assignments)
    if (strcmp(each->name, name) == 0) found = each->value;
  return found;
}
