#include "report/summary.h"

#include <string.h>

const char *sdla_quantity_at(sdla_arena *arena, const json_t *root, const char *path, sdla_unit unit) {
  const json_t *number = sdla_tree_at(root, path);
  if (!json_is_number(number)) return "-";
  return sdla_quantity_format_decimal(arena, (sdla_quantity){json_number_value(number), unit});
}

const char *sdla_count_at(sdla_arena *arena, const json_t *root, const char *path) {
  const json_t *number = sdla_tree_at(root, path);
  const char *digits = json_is_integer(number) ? sdla_arena_format(arena, "%lld", json_integer_value(number))
                                               : sdla_arena_format(arena, "%.0f", json_number_value(number));
  sdla_text grouped = {.arena = arena};
  for (int left = (int)strlen(digits); left > 0; left--, digits++)
    sdla_text_print(&grouped, "%c%s", *digits, left > 1 && left % 3 == 1 && *digits != '-' ? "," : "");
  return sdla_text_string(&grouped);
}

const char *sdla_percent_at(sdla_arena *arena, const json_t *root, const char *path) {
  return sdla_arena_format(arena, "%.1f%%", 100 * sdla_number_at(root, path));
}

/* As "15.1 GB, at 3.6 TB/s (51.4% of peak)". */
static const char *amount_and_rate(sdla_arena *arena, const json_t *cost, const char *amount, sdla_unit unit,
                                   sdla_unit rate_unit, const char *fraction) {
  const char *text = sdla_quantity_at(arena, cost, amount, unit);
  double time_s = sdla_number_at(cost, "time_s");
  if (time_s == 0 || sdla_number_at(cost, fraction) == 0) return text;
  return sdla_arena_format(
      arena, "%s, at %s (%s of peak)", text,
      sdla_quantity_format_decimal(arena, (sdla_quantity){sdla_number_at(cost, amount) / time_s, rate_unit}),
      sdla_percent_at(arena, cost, fraction));
}

/* As "1.2 J (75 mJ a token), at 310 W of 750 W; 61.0% on moving data". */
static const char *energy_text(sdla_arena *arena, const json_t *cost) {
  sdla_text text = {.arena = arena};
  sdla_text_print(&text, "%s", sdla_quantity_at(arena, cost, "energy_j", SDLA_JOULES));
  if (sdla_number_at(cost, "tokens") > 1)
    sdla_text_print(&text, " (%s a token)", sdla_quantity_at(arena, cost, "energy_per_token_j", SDLA_JOULES));
  sdla_text_print(&text, ", at %s", sdla_quantity_at(arena, cost, "power_w", SDLA_WATTS));
  if (sdla_number_at(cost, "power_limit_w") > 0)
    sdla_text_print(&text, " of %s", sdla_quantity_at(arena, cost, "power_limit_w", SDLA_WATTS));
  sdla_text_print(&text, "; %s on moving data", sdla_percent_at(arena, cost, "movement_share"));
  return sdla_text_string(&text);
}

void sdla_summary_cost(sdla_grid *grid, const json_t *cost) {
  sdla_arena *arena = grid->arena;
  SDLA_GRID_ROW(grid, "time", sdla_quantity_at(arena, cost, "time_s", SDLA_SECONDS));
  SDLA_GRID_ROW(grid, "compute",
                sdla_number_at(cost, "flop") == 0
                    ? "no matrix products"
                    : amount_and_rate(arena, cost, "flop", SDLA_FLOP, SDLA_FLOP_PER_S, "peak_fraction.compute"));
  SDLA_GRID_ROW(grid, "DRAM",
                amount_and_rate(arena, cost, "dram_bytes", SDLA_BYTES, SDLA_BYTES_PER_S, "peak_fraction.dram"));
  if (sdla_tree_at(cost, "dram_local_share"))
    SDLA_GRID_ROW(grid, "local traffic",
                  sdla_arena_format(arena, "%s is between a cluster and its own memory die",
                                    sdla_percent_at(arena, cost, "dram_local_share")));
  SDLA_GRID_ROW(grid, "energy", energy_text(arena, cost));
  SDLA_GRID_ROW(grid, "instructions", sdla_count_at(arena, cost, "instructions"));
  if (sdla_number_at(cost, "time_s") == 0) return;
  SDLA_GRID_ROW(grid, "bound by",
                sdla_arena_format(arena, "%s, for %s of the time", sdla_text_at(cost, "bound"),
                                  sdla_percent_at(arena, cost, "bound_share")));
  SDLA_GRID_ROW(grid, "relieved by",
                sdla_arena_format(arena, "--set %s=... (now %s, %s)", sdla_text_at(cost, "bound_field"),
                                  sdla_text_at(cost, "bound_setting"), sdla_text_at(cost, "bound_basis")));
}

void sdla_summary_results(sdla_grid *grid, const json_t *result) {
  static const char *const headings[] = {"time", "of peak flop/s", "of peak DRAM", "bound by"};
  sdla_arena *arena = grid->arena;
  const char *key;
  const json_t *value, *entry;
  size_t index;
  sdla_grid_row(grid, (const char *const[]){NULL});
  json_object_foreach (json_object_get(sdla_tree_at(result, "results.0"), "shape"), key, value)
    sdla_grid_cell(grid, key);
  for (int i = 0; i < SDLA_COUNT(headings); i++) sdla_grid_cell(grid, headings[i]);
  grid->right_aligned = (UINT64_C(1) << (grid->rows.items[0].count - 1)) - 1;
  json_array_foreach (sdla_tree_at(result, "results"), index, entry) {
    sdla_grid_row(grid, (const char *const[]){NULL});
    json_object_foreach (json_object_get(entry, "shape"), key, value)
      sdla_grid_cell(grid, json_is_number(value) ? sdla_count_at(arena, value, "") : sdla_text_at(value, ""));
    sdla_grid_cell(grid, sdla_quantity_at(arena, entry, "time_s", SDLA_SECONDS));
    sdla_grid_cell(grid, sdla_percent_at(arena, entry, "peak_fraction.compute"));
    sdla_grid_cell(grid, sdla_percent_at(arena, entry, "peak_fraction.dram"));
    sdla_grid_cell(grid, sdla_text_at(entry, "bound"));
  }
}

void sdla_summary_operators(sdla_text *text, const json_t *cost) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena, .right_aligned = 0x3e};
  SDLA_GRID_ROW(&grid, "operator", "calls", "time", "share", "compute", "DRAM", "bound by");
  size_t index;
  const json_t *entry;
  json_array_foreach (sdla_tree_at(cost, "operators"), index, entry) {
    double share = sdla_number_at(entry, "time_s") / sdla_number_at(cost, "time_s");
    SDLA_GRID_ROW(&grid, sdla_text_at(entry, "name"), sdla_count_at(arena, entry, "calls"),
                  sdla_quantity_at(arena, entry, "time_s", SDLA_SECONDS),
                  sdla_arena_format(arena, "%.1f%%", 100 * share), sdla_quantity_at(arena, entry, "flop", SDLA_FLOP),
                  sdla_quantity_at(arena, entry, "dram_bytes", SDLA_BYTES), sdla_text_at(entry, "bound"));
  }
  sdla_grid_print(&grid, text);
}

void sdla_summary_known_error(sdla_text *text, const json_t *result) {
  json_t *all = json_object_get(result, "known_error");
  const char *name, *separator = "";
  const json_t *known;
  sdla_text_print(text, "\n%serror of %s%s: ", json_is_object(all) ? "known " : "", sdla_text_at(result, "inputs.chip"),
                  sdla_tree_at(result, "inputs.set.0") && json_is_object(all) ? ", before --set" : "");
  json_object_foreach (all, name, known) {
    sdla_text_print(text, "%s%s on %s", separator, sdla_percent_at(text->arena, known, "mean_error"), name);
    separator = ", ";
  }
  sdla_text_print(text, "%s\n", *separator ? "" : "unknown, since it was never compared with a real chip");
}

void sdla_summary_findings(sdla_text *text, const json_t *result) {
  size_t index, place;
  const json_t *finding, *location;
  json_array_foreach (sdla_tree_at(result, "findings"), index, finding) {
    sdla_text_print(text, "%s: %s\n", sdla_text_at(finding, "kind"), sdla_text_at(finding, "message"));
    json_array_foreach (sdla_tree_at(finding, "locations"), place, location) {
      sdla_text_print(text, "  at %s:%.0f", sdla_text_at(location, "file"), sdla_number_at(location, "line"));
      if (json_is_number(sdla_tree_at(location, "tile")))
        sdla_text_print(text, ", tile %.0f", sdla_number_at(location, "tile"));
      const char *engine = sdla_text_at(location, "engine");
      sdla_text_print(text, "%s%s\n", *engine ? ", " : "", engine);
    }
  }
}

void sdla_summary_warnings(sdla_text *text, const json_t *result) {
  size_t index;
  const json_t *warning;
  json_array_foreach (sdla_tree_at(result, "warnings"), index, warning)
    sdla_text_print(text, "%swarning: %s\n", index ? "" : "\n", json_string_value(warning));
}
