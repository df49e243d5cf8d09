/* Progress in long work that is made of shorter work, whose own reports would make a bar jump about. */
#pragma once

#include "base/progress.h"

typedef struct {
  const sdla_progress *outer;
  const char *task, *unit;
  int64_t done, total;
} sdla_standing;

/* For the shorter work: each of its reports passes the standing on instead, and one of the same task first moves it.
 * Borrows the standing. */
sdla_progress sdla_standing_progress(sdla_standing *standing);
sdla_status sdla_standing_report(const sdla_standing *standing, sdla_error *error);
