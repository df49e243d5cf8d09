/* Numbers as spreadsheets spell them around the world: "1,234.5", "1.234,5" and "1 234,5". */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
  char decimal_mark; /* '.' or ',' where the spelling shows which the writer uses, or else 0 */
  char unsure_mark;  /* the mark of "1,024" or "1.024", which may be decimal or set off thousands; or else 0 */
  bool round;        /* that mark comes before "000", so that both readings are whole numbers */
  bool valid;        /* the text starts with a number whose marks make sense */
} sdla_numeral;

sdla_numeral sdla_numeral_inspect(const char *text);
/* Rewrites a valid numeral in place, with a decimal point and no groups. An exponent or a unit after it stays. */
void sdla_numeral_make_plain(char *text, char decimal_mark);
/* For one with an unsure mark that nothing settles. */
sdla_status sdla_numeral_refuse_unsure(const char *text, sdla_numeral numeral, sdla_error *error);

static inline char sdla_other_mark(char mark) { return mark == '.' ? ',' : '.'; }
