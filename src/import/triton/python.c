/* Reads the Python that Triton IR came from. The IR may be a stranger's and name any file, so only kernels are kept. */
#include "base/file.h"
#include "base/text.h"
#include "import/triton/text.h"

#include <string.h>

enum { MOST_SOURCE_BYTES = 16 << 20 };

/* As @triton.jit, @jit or @triton.jit(noinline=False). */
static bool is_jit_decorator(const char *words) {
  size_t length = strcspn(words, "( #\r\n");
  return *words == '@' && length > strlen("jit") && ttir_starts(words + length - strlen("jit"), "jit");
}

static bool defines(const char *words, const char *name) {
  const char *defined = words + strlen("def") + strspn(words + strlen("def"), " ");
  return ttir_starts(defined, name) && defined[strlen(name)] == '(';
}

static const char *keep_kernels(sdla_arena *arena, const char *python, const char *name) {
  sdla_text kept = {.arena = arena};
  enum { OUTSIDE, DECORATED, WITHIN } state = OUTSIDE;
  size_t own_indent = 0, length;
  bool found = false;
  for (const char *line = python; *line; line += length + (line[length] != 0)) {
    size_t indent = strspn(line, " \t");
    const char *words = line + indent;
    length = strcspn(line, "\n");
    bool outer = indent <= own_indent;
    if (state == DECORATED && ttir_starts(words, "def ")) {
      state = WITHIN;
      found |= defines(words, name);
    } else if (state == OUTSIDE || (outer && !strchr("#)\r\n", *words))) {
      state = is_jit_decorator(words) ? DECORATED : OUTSIDE;
      own_indent = indent;
    }
    if (state != OUTSIDE && !(outer && *words == '#')) sdla_text_append(&kept, line, length);
    sdla_text_append(&kept, "\n", 1);
  }
  return found ? sdla_text_string(&kept) : NULL;
}

const char *sdla_ttir_read_source(sdla_arena *arena, const sdla_ttir_module *module) {
  const char *path = module->source, *extension = path ? strrchr(path, '.') : NULL;
  sdla_bytes text;
  if (!extension || strcmp(extension, ".py") != 0 || !sdla_path_holds_data(path) ||
      sdla_file_read_text(arena, path, MOST_SOURCE_BYTES, &text, &(sdla_error){0}) != SDLA_OK)
    return NULL;
  return keep_kernels(arena, text.bytes, module->name);
}
