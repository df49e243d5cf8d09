/* Names of columns and keys as people spell them. Only letters and digits count, in either case: "Q Len" is "q_len". */
#pragma once

#include <stdbool.h>

/* What counts of a name. It is empty for one too long to be any of ours. */
typedef struct {
  char letters[64];
} sdla_name;

/* Of the text up to its end, or to the first `end`. */
sdla_name sdla_name_of(const char *text, char end);
/* Whether it is one of the names between bars, which may be NULL. */
bool sdla_name_is_among(const sdla_name *name, const char *names);
