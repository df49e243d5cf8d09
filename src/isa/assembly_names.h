/* A scope of assembly text: names, numbered in the order that they were added. */
#pragma once

#include "isa/assembly_lexer.h"

/* All zeros is an empty one. It borrows the names. */
typedef struct {
  SDLA_LIST(const char *) list;
  int32_t *slots; /* a hash table of numbers, each plus one */
  uint32_t slot_count;
} sdla_names;

/* For languages that are compiled to assembly, which adds to their names. */
enum { SDLA_LONGEST_SOURCE_NAME = 1024 };

uint64_t sdla_name_hash(const char *name, size_t length);
/* -1 if it is not there. */
int32_t sdla_names_find(const sdla_names *names, const char *name);
/* The name must be new. Returns its number. */
int32_t sdla_names_add(sdla_arena *arena, sdla_names *names, const char *name);
/* For printers: adds the name, with a suffix if it is taken, and returns its spelling. Accepts NULL. */
const char *sdla_names_add_unique(sdla_arena *arena, sdla_names *names, const char *name);

/* For parsers: these read a name, which must be new, or known. `what` is a noun. The second gives -1 on an error. */
const char *sdla_names_declare(sdla_names *names, sdla_lexer *lexer, const char *what);
int32_t sdla_names_use(const sdla_names *names, sdla_lexer *lexer, const char *what);
