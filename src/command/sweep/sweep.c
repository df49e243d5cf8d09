/* `sweep`: another command, once for each point of a design space. */
#include "command/explain.h"
#include "command/groups.h"
#include "command/paths.h"
#include "command/sweep/gather.h"
#include "command/sweep/work.h"
#include "report/summary.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 40 };

static sdla_status check_paths_differ(const sdla_invocation *invocation, const sdla_invocation *swept,
                                      sdla_error *error) {
  static const char *const written[] = {"db", "csv", "report"};
  for (int i = 0; i < SDLA_COUNT(written); i++)
    SDLA_TRY(sdla_check_is_apart(swept, sdla_given(invocation, written[i]), error));
  /* The database is read too, so it is not among the reserved outputs. */
  return sdla_check_is_apart(invocation, sdla_given(invocation, "db"), error);
}

static sdla_status run_sweep(sdla_invocation *invocation, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  sdla_ranks *ranks;
  SDLA_TRY(sdla_ranks_join(arena, &ranks, error));
  invocation->silent = ranks && sdla_ranks_own(ranks) > 0;
  if (invocation->silent) return sdla_sweep_assist(invocation, ranks, error);

  const sdla_option_value *words = sdla_given(invocation, "swept");
  sdla_sweep sweep = {words->texts.items, words->texts.count,
                      .scales_costs = sdla_given(invocation, "scale-costs")->integer};
  sdla_invocation swept;
  SDLA_TRY(sdla_sweep_parse(invocation, &sweep, &swept, error));
  /* These two mean nothing to a point, so they are the sweep's wherever they stand. */
  const sdla_invocation *threaded = invocation;
  SDLA_EACH (value, swept.values) {
    if (strcmp(value->option->name, "json") == 0) invocation->wants_json |= value->integer;
    if (strcmp(value->option->name, "threads") == 0 && value->given) threaded = &swept;
  }
  SDLA_TRY(sdla_space_read(invocation, &swept, &sweep.space, error));
  SDLA_TRY(check_paths_differ(invocation, &swept, error));
  /* Points run apart from this command. Making one here reads the files that they will. */
  sdla_point_create(arena, &sweep, 0);
  SDLA_TRY(sdla_check_reserved_paths(arena, error));
  const char *table_path = sdla_given(invocation, "csv")->text;
  sdla_output *table = NULL;
  if (table_path) SDLA_TRY_IN(sdla_output_open(arena, table_path, &table, error), error, "--csv");
  sdla_store *store;
  SDLA_TRY(sdla_store_open(arena, sdla_given(invocation, "db")->text, &store, error));
  int64_t reused;
  SDLA_TRY(sdla_sweep_work(invocation, &sweep, store, sdla_given_threads(threaded), ranks, &reused, error));
  sdla_tree_integer(invocation->result, "points", sweep.space.count);
  sdla_tree_integer(invocation->result, "reused_points", reused);
  return sdla_sweep_gather(invocation, &sweep, store, table, error);
}

static const char *figure(sdla_arena *arena, const char *key, const json_t *value) {
  if (!json_is_number(value)) return "-";
  sdla_unit unit = sdla_unit_of_key(key);
  double number = json_number_value(value);
  return unit ? sdla_quantity_format(arena, (sdla_quantity){number, unit})
              : sdla_arena_format(arena, fabs(number) < 1e3 ? "%.4g" : "%.0f", number);
}

/* Starts a row with the point's values, after a row of headings if it is the first. */
static void start_row(sdla_grid *grid, json_t *point, const json_t *keys) {
  const char *name;
  json_t *value;
  size_t index;
  if (grid->rows.count == 0) {
    SDLA_GRID_ROW(grid, "");
    json_object_foreach (point, name, value) sdla_grid_cell(grid, name);
    json_array_foreach (keys, index, value) sdla_grid_cell(grid, json_string_value(value));
    for (index = 0; index < json_array_size(keys) && json_object_size(point) + index < 63; index++)
      grid->right_aligned |= (uint64_t)2 << (json_object_size(point) + index);
  }
  SDLA_GRID_ROW(grid, "");
  json_object_foreach (point, name, value) sdla_grid_cell(grid, json_is_string(value) ? json_string_value(value) : "-");
}

static void add_results(sdla_grid *grid, const json_t *result, const json_t *keys) {
  size_t row, column;
  json_t *entry, *key;
  json_array_foreach (json_object_get(result, "results"), row, entry) {
    start_row(grid, json_object_get(entry, "point"), keys);
    if (json_is_true(json_object_get(entry, "on_front"))) grid->rows.items[grid->rows.count - 1].items[0] = "*";
    json_array_foreach (keys, column, key) {
      const char *name = json_string_value(key);
      const json_t *value = json_object_get(entry, name);
      sdla_grid_cell(grid,
                     figure(grid->arena, name, value ? value : sdla_tree_at(json_object_get(entry, "result"), name)));
    }
    const char *bound = sdla_text_at(entry, "result.bound_field");
    sdla_grid_cell(grid, *sdla_entry_problem(entry) ? "error"
                         : *bound                   ? sdla_arena_format(grid->arena, "bound by %s", bound)
                                                    : "");
  }
}

static void add_front(sdla_grid *grid, const json_t *front, const json_t *keys) {
  size_t column;
  json_t *key;
  for (size_t row = 0; row < json_array_size(front) && row < MOST_ROWS; row++) {
    const json_t *entry = json_array_get(front, row);
    start_row(grid, json_object_get(entry, "point"), keys);
    json_array_foreach (keys, column, key)
      sdla_grid_cell(
          grid, figure(grid->arena, json_string_value(key), json_array_get(json_object_get(entry, "values"), column)));
  }
}

static void summarise(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  const json_t *keys = sdla_tree_at(result, "pareto.keys"), *front = sdla_tree_at(result, "pareto.front");
  bool lists_all = sdla_number_at(result, "points") <= MOST_ROWS;
  sdla_text_print(text, "%s point%s: %s from the database, %s failed, %zu on the Pareto front%s\n",
                  sdla_count_at(arena, result, "points"), sdla_number_at(result, "points") == 1 ? "" : "s",
                  sdla_count_at(arena, result, "reused_points"), sdla_count_at(arena, result, "failed_points"),
                  json_array_size(front), lists_all ? " (*)" : ":");
  sdla_grid grid = {.arena = arena};
  if (lists_all)
    add_results(&grid, result, keys);
  else
    add_front(&grid, front, keys);
  sdla_grid_print(&grid, text);
  if (!lists_all)
    sdla_text_print(text, "%s--csv, --json and --report have every point\n",
                    json_array_size(front) > MOST_ROWS ? "  ...\n" : "");
  size_t row;
  json_t *entry;
  json_array_foreach (json_object_get(result, "results"), row, entry) {
    if (!*sdla_entry_problem(entry)) continue;
    sdla_text_print(text, "\nthe first error, at point %zu: %s\n", row + 1, sdla_entry_problem(entry));
    break;
  }
}

static const sdla_option options[] = {
    {"vary", SDLA_OPTION_TEXTS, "KEY=A,B,C",
     .help = "a chip field, a flag without its dashes, or a kernel's define.NAME; LOW..HIGH:N gives N values"},
    {"points", SDLA_OPTION_TEXT, "FILE.csv", .help = "a point in each row, with such keys as its columns"},
    {"sample", SDLA_OPTION_COUNT, "N", "take only N of the points, drawn by --seed", .minimum = 1},
    {"seed", SDLA_OPTION_COUNT, "N", "seed of the sample", .fallback = "0"},
    {"max-points", SDLA_OPTION_COUNT, "N", "refuse a larger sweep", .fallback = "100000", .host_only = true,
     .minimum = 1, .maximum = 1e9},
    {"scale-costs", SDLA_OPTION_SWITCH, .help = "simulate each point with the power and price that its area gives it"},
    {"pareto", SDLA_OPTION_TEXT, "KEY,KEY",
     .help = "the objectives (default: time, energy and area); max:KEY for one to raise"},
    {"db", SDLA_OPTION_TEXT, "FILE", "keep results in SQLite as they finish, and reuse those that it has",
     .host_only = true},
    {"csv", SDLA_OPTION_TEXT, "FILE.csv", "write a row for each point", .host_only = true, .writes = true},
    {"threads", SDLA_OPTION_COUNT, "N", "points at a time (default: one for each core)", .host_only = true,
     .minimum = 1, .maximum = 1024},
    {"swept", SDLA_OPTION_TEXTS, "COMMAND", "the command to repeat and its arguments, after --", .required = true,
     .positional = true},
    {0},
};

const sdla_command sdla_sweep_command = {
    .name = "sweep",
    .summary = "repeat a command over chip fields and flags, and find the Pareto front",
    .details = "Under MPICH's mpirun, the first rank writes and the others take the points.",
    .options = {options, sdla_report_options},
    .examples =
        {"sweep --vary cluster.tiles=6,9,12 --vary batch=1,16 -- estimate qwen2.5-7b --phase decode --context 4096",
         "sweep --vary clock=1GHz..3GHz:21 --vary tile.sram.size=1MiB..4MiB:4 --sample 30 -- op gemm --m 4096 --n 4096 "
         "--k 4096"},
    .run = run_sweep,
    .summarise = summarise,
};
