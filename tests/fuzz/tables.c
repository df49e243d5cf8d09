/* Every reader of tables, traces and records. A word of the input chooses which, so that one corpus serves them all. */
#include "fuzz/target.h"

#include "command/measurements.h"
#include "command/sweep/space.h"
#include "command/words.h"
#include "import/requests.h"
#include "import/workload/general.h"
#include "study/routing.h"

#include <assert.h>
#include <math.h>
#include <string.h>

const char fuzz_file_name[] = "table.csv";

/* Parses a command line without running it. The words end with NULL. */
static sdla_status prepare(sdla_arena *arena, const char *const *words, sdla_invocation *out, sdla_error *error) {
  int count = 0, used;
  while (words[count]) count++;
  *out = (sdla_invocation){.arena = arena};
  sdla_invocation_start_result(out);
  SDLA_TRY(sdla_words_find_command(arena, words, count, &out->command, &used, error));
  return sdla_words_parse(out, words + used, count - used, error);
}

static sdla_status read_shapes(sdla_arena *arena, const char *path, sdla_error *error) {
  static const sdla_case_column columns[] = {{"m", true}, {"n", true}, {"k", true}, {"dtype"}, {0}};
  sdla_invocation invocation;
  SDLA_TRY(prepare(arena, (const char *[]){"op", "gemm", "--k", "8", NULL}, &invocation, error));
  return sdla_cases_read(&invocation, path, columns, &(sdla_cases){0}, error);
}

static sdla_status read_measurements(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_invocation invocation;
  SDLA_TRY(prepare(arena, (const char *[]){"validate", NULL}, &invocation, error));
  return sdla_measurements_read(&invocation, path, 0, &(sdla_samples){0}, error);
}

static sdla_status read_points(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_invocation sweep, swept;
  sdla_space space;
  SDLA_TRY(prepare(arena, (const char *[]){"sweep", "--points", path, "--vary", "n=1,2", "op", NULL}, &sweep, error));
  SDLA_TRY(prepare(arena, (const char *[]){"op", "gemm", NULL}, &swept, error));
  SDLA_TRY(sdla_space_read(&sweep, &swept, &space, error));
  for (int32_t axis = 0; axis < space.axes.count; axis++) sdla_space_value(&space, space.count - 1, axis);
  return SDLA_OK;
}

static sdla_status read_layers(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_general general = {.arena = arena, .name = path, .batch = 2};
  SDLA_TRY(sdla_general_load(&general, error));
  return sdla_general_settle(&general, error);
}

static sdla_status read_routing(sdla_arena *arena, const char *path, sdla_error *error) {
  return sdla_routing_record_read(arena, path, &(sdla_experts){.count = 4, .chosen = 2, .layers = 2},
                                  &(sdla_routing_record){0}, error);
}

static sdla_status read_trace(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_request_trace trace;
  SDLA_TRY(sdla_request_trace_read(arena, path, &trace, error));
  assert(trace.count > 0 && trace.requests[0].arrival_s == 0);
  for (int32_t i = 1; i < trace.count; i++)
    assert(isfinite(trace.requests[i].arrival_s) && trace.requests[i].arrival_s >= trace.requests[i - 1].arrival_s);
  return SDLA_OK;
}

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  static const struct {
    const char *word;
    sdla_status (*read)(sdla_arena *arena, const char *path, sdla_error *error);
  } readers[] = {{"routing", read_routing},
                 {"atency", read_measurements},
                 {"Layer", read_layers},
                 {"clock", read_points},
                 {"name", read_shapes}};
  sdla_bytes input;
  SDLA_TRY(sdla_file_read(arena, path, 1 << 24, &input, error));
  for (int i = 0; i < SDLA_COUNT(readers); i++)
    if (strstr(input.bytes, readers[i].word)) return readers[i].read(arena, path, error);
  return read_trace(arena, path, error);
}
