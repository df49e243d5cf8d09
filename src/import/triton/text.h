/* Triton IR as MLIR prints it, an operation a line. Only its structure is read here: an operation keeps its text, from
 * which its lowering takes the attributes and the type that it needs. */
#pragma once

#include "base/arena.h"
#include "numeric/view.h"

#include <string.h>

static inline bool ttir_starts(const char *text, const char *word) { return strncmp(text, word, strlen(word)) == 0; }

/* Like every shape in this folder, it has four axes, of which the last `rank` count. */
typedef struct {
  sdla_format format; /* in which memory holds an element, or what it points to */
  int bits;           /* of an integer; 0 for a real number */
  bool pointer, descriptor;
  int rank;
  int64_t shape[SDLA_MAX_RANK];
} sdla_ttir_type;

typedef SDLA_LIST(int32_t) sdla_ttir_numbers;
typedef struct sdla_ttir_operation sdla_ttir_operation;

typedef struct {
  const char *label; /* as "^bb1", or "" */
  sdla_ttir_numbers arguments;
  SDLA_LIST(sdla_ttir_operation *) operations;
} sdla_ttir_block;

typedef SDLA_LIST(sdla_ttir_block) sdla_ttir_region;

struct sdla_ttir_operation {
  const char *name;
  const char *text;     /* the rest of its first line, without its location */
  const char *at;       /* its place in the file */
  const char *location; /* the text of that, or NULL */
  int32_t line;         /* in the module's source */
  sdla_ttir_numbers operands, results;
  SDLA_LIST(sdla_ttir_region) regions;
};

/* What defines a value. */
typedef struct {
  const char *name; /* without its % */
  const char *type; /* the text from its type on, for a block's argument; else NULL */
  int32_t uses;     /* one within a loop that the definition is outside counts as several */
  int32_t loops;    /* around it */
} sdla_ttir_definition;

typedef struct {
  const char *name;
  const char *source; /* the file of Python that its locations name; NULL if lines are those of the IR itself */
  const sdla_ttir_operation *function;
  SDLA_LIST(sdla_ttir_definition) definitions; /* which operands, results and arguments number */
} sdla_ttir_module;

/* Borrows the path and the text. */
sdla_status sdla_ttir_parse(sdla_arena *arena, const char *path, const char *text, sdla_ttir_module *out,
                            sdla_error *error);

/* The message does not name a place. */
sdla_status sdla_ttir_type_parse(const char *text, sdla_ttir_type *out, sdla_error *error);
/* Where the last type of an operation's text starts, which for most is that of the result. */
const char *sdla_ttir_last_type(const char *text);
/* The module's Python, for errors and the debugger to show, with every line outside a jit function left empty. NULL if
 * the file is gone, or has no such function of the kernel's name. */
const char *sdla_ttir_read_source(sdla_arena *arena, const sdla_ttir_module *module);
