/* Repeats what a probe's lanes gained in one period, for each period that is skipped. */
#include "sim/timing/lanes.h"

#include <math.h>
#include <string.h>

struct sdla_mark {
  path *paths;
  double *counters;
};

void sdla_probe_mark(sdla_probe *probe, sdla_mark **mark) {
  sdla_probe_settle(probe);
  size_t counters = (size_t)probe->lanes.count * probe->width;
  if (!*mark) {
    *mark = SDLA_NEW(probe->arena, sdla_mark, 1);
    **mark = (sdla_mark){SDLA_NEW(probe->arena, path, probe->lanes.count), SDLA_NEW(probe->arena, double, counters)};
  }
  for (int32_t i = 0; i < probe->lanes.count; i++) (*mark)->paths[i] = probe->lanes.items[i].path;
  memcpy((*mark)->counters, probe->counters, counters * sizeof(double));
}

static void add_path(path *chain, const path *gain) {
  chain->end_ps += gain->end_ps;
  for (int cause = 0; cause < SDLA_PATH_COUNT; cause++) chain->ps[cause] += gain->ps[cause];
}

static void repeat_counters(lane *each, const double *then, int32_t width, int64_t skipped_ps) {
  double gained_ps = 0;
  for (int32_t i = 0; i < width; i++) gained_ps += each->counters[i] - then[i];
  if (gained_ps <= 0) return;
  for (int32_t i = 0; i < width; i++)
    each->counters[i] += (each->counters[i] - then[i]) * (double)skipped_ps / gained_ps;
  each->counted_ps += skipped_ps;
}

/* A lane that stood still needs nothing: its next event will take the path of whatever enables it. */
static void repeat_path(lane *each, const path *then, int64_t skipped_ps) {
  if (each->path.end_ps == then->end_ps) return;
  double gained_ps = 0;
  /* A cause can lose time, if the longest chain has changed since the mark. */
  path gain = {.end_ps = skipped_ps};
  for (int cause = 0; cause < SDLA_PATH_COUNT; cause++)
    gained_ps += gain.ps[cause] = fmax(each->path.ps[cause] - then->ps[cause], 0);
  for (int cause = 0; cause < SDLA_PATH_COUNT && gained_ps > 0; cause++)
    gain.ps[cause] *= (double)skipped_ps / gained_ps;
  add_path(&each->path, &gain);
  add_path(&each->completed.path, &gain);
  each->freed_ps += skipped_ps;
  for (uint32_t i = 0; each->channel && i <= each->mask; i++) add_path(&each->passages[i].path, &gain);
}

void sdla_probe_skip(sdla_probe *probe, const sdla_mark *mark, int64_t period_ps, int64_t repeats) {
  sdla_probe_settle(probe);
  int64_t start_ps = probe->launch_ps + now_of(probe), skipped_ps = probe->simulation->skipped_ps - probe->skipped_ps;
  probe->skipped_ps += skipped_ps;
  for (int32_t i = 0; i < probe->lanes.count; i++) {
    repeat_counters(&probe->lanes.items[i], mark->counters + (size_t)i * probe->width, probe->width, skipped_ps);
    repeat_path(&probe->lanes.items[i], &mark->paths[i], skipped_ps);
  }
  sdla_repeat repeat = {start_ps, start_ps + skipped_ps, period_ps, repeats};
  SDLA_EACH (listener, probe->recorder->listeners) listener->on_repeat(listener->context, &repeat);
}
