#include "study/standing.h"

#include <string.h>

sdla_status sdla_standing_report(const sdla_standing *standing, sdla_error *error) {
  return sdla_progress_report(standing->outer, standing->task, standing->done, standing->total, standing->unit, error);
}

static bool report_instead(void *context, const char *task, int64_t done, int64_t total, const char *unit) {
  (void)unit;
  sdla_standing *standing = context;
  sdla_error ignored;
  if (strcmp(task, standing->task) == 0) standing->done = done, standing->total = total;
  return sdla_standing_report(standing, &ignored) == SDLA_OK;
}

sdla_progress sdla_standing_progress(sdla_standing *standing) { return (sdla_progress){report_instead, standing}; }
