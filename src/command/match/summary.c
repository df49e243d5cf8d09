#include "command/match/summary.h"

#include "command/model_options.h"

#include <string.h>

static bool has_number(const json_t *row, const char *path) { return json_is_number(sdla_tree_at(row, path)); }

static const char *share_at(sdla_arena *arena, const json_t *row, const char *path) {
  return has_number(row, path) ? sdla_percent_at(arena, row, path) : "-";
}

static const char *number_at(sdla_arena *arena, const json_t *row, const char *path) {
  double value = sdla_number_at(row, path);
  return !has_number(row, path) ? "-" : sdla_arena_format(arena, value < 100 ? "%.3g" : "%.0f", value);
}

static void summarise_primitives(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena, .right_aligned = 0x3e};
  size_t index;
  const json_t *row;
  SDLA_GRID_ROW(&grid, "primitive", "calls", "of work", "of bytes", "op/byte", "parallelism", "access");
  json_array_foreach (sdla_tree_at(result, "primitives"), index, row)
    SDLA_GRID_ROW(&grid, sdla_text_at(row, "name"), sdla_count_at(arena, row, "calls"),
                  share_at(arena, row, "operations_share"), share_at(arena, row, "bytes_share"),
                  number_at(arena, row, "arithmetic_intensity"), sdla_count_at(arena, row, "parallelism"),
                  sdla_text_at(row, "access_pattern"));
  sdla_grid_print(&grid, text);
}

static void summarise_ranking(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena, .right_aligned = 0x1f8}, reasons = {.arena = arena};
  size_t index;
  const json_t *row;
  SDLA_GRID_ROW(&grid, "chip", "architecture", "class", "chips", "time", "energy", "(rank)", "USD/M runs", "(rank)",
                "bound");
  json_array_foreach (sdla_tree_at(result, "ranking"), index, row) {
    const char *reason = sdla_text_at(row, "reason"), *size = strstr(reason, "; takes ");
    SDLA_GRID_ROW(&reasons, sdla_text_at(row, "label"),
                  size ? sdla_arena_format(arena, "%.*s", (int)(size - reason), reason) : reason);
    if (size) SDLA_GRID_ROW(&reasons, "", size + strlen("; "));
    if (!has_number(row, "time_s")) continue;
    SDLA_GRID_ROW(&grid, sdla_text_at(row, "label"), sdla_text_at(row, "architecture"), sdla_text_at(row, "sdla_class"),
                  sdla_count_at(arena, row, "chips"), sdla_quantity_at(arena, row, "time_s", SDLA_SECONDS),
                  sdla_quantity_at(arena, row, "energy_j", SDLA_JOULES), number_at(arena, row, "rank.energy"),
                  number_at(arena, row, "dollars_per_million_runs"), number_at(arena, row, "rank.cost"),
                  sdla_text_at(row, "bound"));
  }
  sdla_text_print(text, "\nRanking by %s:\n", sdla_text_at(result, "inputs.objective"));
  sdla_grid_print(&grid, text);
  sdla_text_print(text, "\nWhy:\n");
  sdla_grid_print(&reasons, text);
}

static void summarise_equal_power(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena, .right_aligned = 0x3e};
  size_t index;
  const json_t *row;
  if (!sdla_tree_at(result, "equal_power")) return;
  SDLA_GRID_ROW(&grid, "chip", "replicas", "chips", "provisioned", "runs/s", "tokens/s");
  json_array_foreach (sdla_tree_at(result, "equal_power"), index, row)
    SDLA_GRID_ROW(&grid, sdla_text_at(row, "label"), sdla_count_at(arena, row, "replicas"),
                  sdla_count_at(arena, row, "chips"), sdla_quantity_at(arena, row, "provisioned_power_w", SDLA_WATTS),
                  number_at(arena, row, "runs_per_s"), number_at(arena, row, "tokens_per_s"),
                  sdla_text_at(row, "reason"));
  sdla_text_print(text, "\nWithin %s:\n", sdla_quantity_at(arena, result, "inputs.equal_power_w", SDLA_WATTS));
  sdla_grid_print(&grid, text);
}

bool sdla_match_repeats(const json_t *warning) { return !strstr(json_string_value(warning), "hangs on"); }

static const char *first_warning(const json_t *row) {
  size_t index;
  const json_t *warning;
  json_array_foreach (sdla_tree_at(row, "warnings"), index, warning)
    if (sdla_match_repeats(warning)) return json_string_value(warning);
  return NULL;
}

static void summarise_formats(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena};
  size_t index;
  const json_t *row;
  const char *previous = "", *example = NULL;
  if (!sdla_tree_at(result, "formats.0")) return;
  SDLA_GRID_ROW(&grid, "chip", "16 bits", "", "8 bits", "", "4 bits");
  json_array_foreach (sdla_tree_at(result, "formats"), index, row) {
    if (strcmp(previous, sdla_text_at(row, "chip")) != 0) SDLA_GRID_ROW(&grid, previous = sdla_text_at(row, "chip"));
    bool ran = has_number(row, "time_s");
    const char *chips =
        sdla_number_at(row, "chips") > 1 ? sdla_arena_format(arena, " on %s", sdla_count_at(arena, row, "chips")) : "";
    sdla_grid_cell(&grid,
                   ran ? sdla_arena_format(arena, "%s%s", sdla_quantity_at(arena, row, "time_s", SDLA_SECONDS), chips)
                       : "-");
    if (!example) example = first_warning(row);
    sdla_grid_cell(&grid, sdla_arena_format(arena, "%s%s", sdla_text_at(row, "bound"), first_warning(row) ? "*" : ""));
  }
  sdla_text_print(text, "\nTime and bound as formats narrow:\n");
  sdla_grid_print(&grid, text);
  if (example) sdla_text_print(text, "  * has warnings, which --json lists; the first: %s\n", example);
}

void sdla_summary_match(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_text_print(text, "%s in %s: ", sdla_text_at(result, "inputs.model"), sdla_formats_text(arena, result));
  if (*sdla_text_at(result, "inputs.phase")) sdla_text_print(text, "%s, ", sdla_text_at(result, "inputs.phase"));
  if (*sdla_text_at(result, "inputs.phase") && has_number(result, "inputs.context"))
    sdla_text_print(text, "context %s, ", sdla_count_at(arena, result, "inputs.context"));
  sdla_text_print(text, "batch %s\n", sdla_count_at(arena, result, "inputs.batch"));
  summarise_primitives(text, result);
  summarise_ranking(text, result);
  summarise_equal_power(text, result);
  summarise_formats(text, result);
  if (sdla_tree_at(result, "profile") || sdla_tree_at(result, "sensitivity"))
    sdla_text_print(text, "\nWhat follows is of %s.\n", sdla_text_at(result, "ranking.0.label"));
}

const sdla_report_view sdla_match_views[] = {
    {SDLA_VIEW_TABLE,
     "Ranking",
     "ranking",
     {{"label", "Chip"},
      {"chips", "Chips"},
      {"time_s", "Time", "s"},
      {"energy_j", "Energy", "J"},
      {"dollars_per_million_runs", "Cost of a million", "USD"},
      {"architecture", "Architecture"},
      {"sdla_class", "Class"},
      {"reason", "Reason"}},
     "One run of the workload, on the fewest chips that hold it unless a split was given."},
    {SDLA_VIEW_MAP,
     "Workloads by architecture",
     "map",
     {{"title", "Chip"},
      {"workload", "Workload"},
      {"time_s", "Time", "s"},
      {"energy_j", "Energy", "J"},
      {"dollars_per_million_runs", "Cost of a million", "USD"}},
     "The stronger the colour, the nearer a chip is to the best for that workload. Under each figure is what binds it.",
     .series = "remark",
     .name = "reason"},
    {SDLA_VIEW_POINTS,
     "Time and energy",
     "ranking",
     {{"time_s", "Time", "s", .logarithmic = true}, {"energy_j", "Energy", "J", .logarithmic = true}},
     "A neuromorphic chip's point is an analytic estimate.",
     .series = "architecture",
     .name = "label"},
    {SDLA_VIEW_BARS,
     "At equal power",
     "equal_power",
     {{"label", "Chip"}, {"runs_per_s", "Throughput", "runs/s"}},
     "As many replicas as the power allows, at each chip's limit and with its share of hosts and switches."},
    {SDLA_VIEW_MAP,
     "Formats",
     "formats",
     {{"label", "Chip"}, {"width", "Width"}, {"time_s", "Time", "s"}, {"energy_j", "Energy", "J"}},
     "How the bound moves as weights, activations and cache all narrow.",
     .series = "remark",
     .name = "reason"},
    {SDLA_VIEW_TABLE,
     "Primitives",
     "primitives",
     {{"name", "Primitive"},
      {"calls", "Calls"},
      {"operations_share", "Of the work", "share"},
      {"bytes_share", "Of the bytes", "share"},
      {"arithmetic_intensity", "Operations a byte"},
      {"access_pattern", "Access"},
      {"parallelism", "Parallelism"},
      {"parallel_over", "Over"}},
     "Of the workload before fusion, whatever the chip. The cards after this explain the first chip of the ranking."},
    {0},
};
