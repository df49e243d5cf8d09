/* `validate --measurements`: simulates each measured row, perhaps after a fit, and reports the errors beside those of a
 * fitted roofline. After a fit, every error is that of the rows that it did not see. */
#include "command/groups.h"
#include "command/measurements.h"
#include "command/validate.h"
#include "machine/fields.h"
#include "report/summary.h"
#include "study/fit.h"
#include "study/roofline.h"

#include <math.h>

enum { ALL_TABLES = -1, WORST_ROWS = 5 };

typedef struct {
  sdla_invocation *invocation;
  const sdla_option_value *paths;
  sdla_samples samples;
  bool fits;
  sdla_roofline *rooflines; /* one for each table */
} validation;

/* Gives how many rows count. */
static int summarise_errors(const validation *self, int table, bool of_roofline, sdla_error_summary *out) {
  double *errors = SDLA_NEW(self->invocation->arena, double, self->samples.count);
  int count = 0;
  SDLA_EACH (sample, self->samples) {
    if ((table != ALL_TABLES && sample->table != table) || sample->held_out != self->fits) continue;
    double time_s = of_roofline ? sdla_roofline_time_s(&self->rooflines[sample->table], sample) : sample->simulated_s;
    errors[count++] = sdla_relative_error(time_s, sample->measured_s);
  }
  *out = sdla_errors_summarise(errors, count);
  return count;
}

static int put_errors(const validation *self, int table, bool of_roofline, sdla_tree object) {
  sdla_error_summary errors;
  int rows = summarise_errors(self, table, of_roofline, &errors);
  sdla_tree_real(object, "mean_error", errors.mean);
  sdla_tree_real(object, "median_error", errors.median);
  sdla_tree_real(object, "p90_error", errors.p90);
  sdla_tree_real(object, "bias", errors.bias);
  return rows;
}

/* Returns the roofline's object. */
static sdla_tree put_both_errors(const validation *self, int table, sdla_tree object) {
  sdla_tree_integer(object, "rows", put_errors(self, table, false, object));
  sdla_tree roofline = sdla_tree_object(object, "roofline");
  put_errors(self, table, true, roofline);
  return roofline;
}

static void put_tables(const validation *self, sdla_tree result) {
  put_both_errors(self, ALL_TABLES, result);
  sdla_tree tables = sdla_tree_list(result, "tables");
  for (int table = 0; table < self->paths->texts.count; table++) {
    sdla_tree entry = sdla_tree_object(tables, NULL);
    sdla_tree_text(entry, "file", self->paths->texts.items[table]);
    sdla_tree roofline = put_both_errors(self, table, entry);
    sdla_tree_real(roofline, "launch_s", self->rooflines[table].launch_s);
    sdla_tree_real(roofline, "compute_efficiency", self->rooflines[table].compute_efficiency);
    sdla_tree_real(roofline, "dram_efficiency", self->rooflines[table].dram_efficiency);
  }
}

static void put_rows(const validation *self, sdla_tree results) {
  SDLA_EACH (sample, self->samples) {
    const sdla_measured_row *row = sample->context;
    sdla_tree entry = sdla_operator_add_result(results, row->kind, row->options);
    sdla_tree_text(entry, "place", sample->place);
    sdla_tree_integer(entry, "table", sample->table);
    sdla_tree_real(entry, "measured_s", sample->measured_s);
    sdla_tree_real(entry, "simulated_s", sample->simulated_s);
    sdla_tree_real(entry, "roofline_s", sdla_roofline_time_s(&self->rooflines[sample->table], sample));
    sdla_tree_real(entry, "error", sdla_relative_error(sample->simulated_s, sample->measured_s));
    sdla_tree_text(entry, "bound", sample->bound);
    sdla_tree_boolean(entry, "fitted_on", self->fits && !sample->held_out);
  }
}

static sdla_status choose_free_fields(const sdla_invocation *invocation, const sdla_chip *chip, sdla_field_keys *out,
                                      sdla_error *error) {
  const sdla_option_value *named = sdla_given(invocation, "free");
  *out = named->given ? (sdla_field_keys){named->texts.items, named->texts.count}
                      : sdla_fit_usual_fields(invocation->arena, chip);
  if (out->count) return SDLA_OK;
  return SDLA_REFUSE(error,
                     "chip %s has no field marked `fitted`; name those to fit, as --free dram.efficiency "
                     "--free power.clock_share --free control.launch",
                     chip->name);
}

static void put_fit(sdla_invocation *invocation, const sdla_chip *before, const sdla_fit *fit, sdla_tree object) {
  sdla_tree_integer(object, "rounds", fit->rounds);
  sdla_tree fields = sdla_tree_list(object, "fields");
  SDLA_EACH (key, fit->fitted) {
    sdla_tree entry = sdla_tree_object(fields, NULL);
    sdla_tree_text(entry, "key", *key);
    sdla_tree_text(entry, "before", sdla_field_spell(object.arena, sdla_chip_field(before, *key)));
    sdla_tree_text(entry, "after", sdla_field_spell(object.arena, sdla_chip_field(fit->chip, *key)));
  }
  if (!sdla_given(invocation, "free")->given) return;
  SDLA_EACH (key, fit->idle) sdla_warn(invocation, "%s is left as it was: no row's time depends on it", *key);
}

static sdla_status fit_chip(validation *self, const sdla_chip **chip, sdla_error *error) {
  sdla_invocation *invocation = self->invocation;
  sdla_arena *arena = invocation->arena;
  sdla_timing_options timing = sdla_given_timing(invocation);
  sdla_field_keys free;
  sdla_fit fit;
  sdla_error_summary before;
  SDLA_TRY(choose_free_fields(invocation, *chip, &free, error));
  sdla_samples_hold_out(self->samples, (uint64_t)sdla_given(invocation, "seed")->integer);
  sdla_text note = {.arena = arena};
  SDLA_EACH (path, self->paths->texts)
    sdla_text_print(&note, "%s%s", note.length ? ", " : "on ", sdla_path_stem(arena, *path));
  SDLA_TRY(sdla_chip_fit(arena, *chip, free, self->samples, sdla_text_string(&note), timing, &fit, error));
  SDLA_TRY(sdla_samples_simulate(arena, self->samples, *chip, timing, error));
  summarise_errors(self, ALL_TABLES, false, &before);
  sdla_tree object = sdla_tree_object(invocation->result, "fit");
  sdla_tree_real(object, "mean_error_before", before.mean);
  put_fit(invocation, *chip, &fit, object);
  *chip = fit.chip;
  return SDLA_OK;
}

/* The new chip's known errors are those found here, since the old ones were of other numbers. */
static sdla_status write_chip(const validation *self, sdla_chip chip, sdla_output *output, sdla_error *error) {
  sdla_arena *arena = self->invocation->arena;
  chip.name = sdla_path_stem(arena, sdla_given(self->invocation, "output")->text);
  chip.known_errors = (sdla_known_errors){0};
  for (int table = 0; table < self->paths->texts.count; table++) {
    sdla_error_summary errors;
    int rows = summarise_errors(self, table, false, &errors);
    *SDLA_PUSH(arena, chip.known_errors) =
        (sdla_known_error){sdla_path_stem(arena, self->paths->texts.items[table]), errors.mean,
                           sdla_arena_format(arena, "%d measured rows that the fit did not see", rows)};
  }
  sdla_text yaml = {.arena = arena};
  sdla_chip_write(&yaml, &chip);
  sdla_output_write(output, yaml.bytes, yaml.length);
  return sdla_output_commit(output, error);
}

static sdla_status read_tables(validation *self, sdla_error *error) {
  for (int table = 0; table < self->paths->texts.count; table++) {
    const char *path = self->paths->texts.items[table];
    int earlier = self->samples.count;
    SDLA_TRY(sdla_measurements_read(self->invocation, path, table, &self->samples, error));
    if (self->fits && self->samples.count - earlier < 2)
      return SDLA_REFUSE(error, "%s: a fit needs two rows at least, since it holds half of them out", path);
  }
  return SDLA_OK;
}

sdla_status sdla_validate_measurements(sdla_invocation *invocation, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  validation self = {invocation, sdla_given(invocation, "measurements"),
                     .fits = sdla_given(invocation, "fit")->integer};
  const char *path = sdla_given(invocation, "output")->text;
  const sdla_chip *chip;
  sdla_output *output = NULL;
  SDLA_TRY(sdla_given_chip(invocation, &chip, error));
  /* The fitted chip may take the place of the one just read. */
  if (path) sdla_path_reserve(arena, path, "output");
  SDLA_TRY(read_tables(&self, error));
  if (path) SDLA_TRY(sdla_output_open(arena, path, &output, error));
  if (self.fits) SDLA_TRY(fit_chip(&self, &chip, error));
  SDLA_TRY(sdla_samples_simulate(arena, self.samples, chip, sdla_given_timing(invocation), error));
  self.rooflines = SDLA_NEW(arena, sdla_roofline, self.paths->texts.count);
  for (int table = 0; table < self.paths->texts.count; table++)
    self.rooflines[table] = sdla_roofline_fit(arena, self.samples, table);
  put_tables(&self, invocation->result);
  put_rows(&self, sdla_tree_list(invocation->result, "results"));
  return output ? write_chip(&self, *chip, output, error) : SDLA_OK;
}

static const char *signed_percent_at(sdla_arena *arena, const json_t *root, const char *path) {
  return sdla_arena_format(arena, "%+.1f%%", 100 * sdla_number_at(root, path));
}

static void add_table_row(sdla_grid *grid, const char *name, const json_t *table) {
  sdla_arena *arena = grid->arena;
  SDLA_GRID_ROW(grid, name, sdla_count_at(arena, table, "rows"), sdla_percent_at(arena, table, "mean_error"),
                sdla_percent_at(arena, table, "median_error"), sdla_percent_at(arena, table, "p90_error"),
                signed_percent_at(arena, table, "bias"), sdla_percent_at(arena, table, "roofline.mean_error"));
}

static const char *shape_text(sdla_arena *arena, const json_t *row) {
  sdla_text text = {.arena = arena};
  const char *key;
  const json_t *value;
  json_object_foreach (json_object_get(row, "shape"), key, value) {
    if (json_is_string(value)) sdla_text_print(&text, "%s ", json_string_value(value));
    if (json_number_value(value) > 0) sdla_text_print(&text, "%s=%.0f ", key, json_number_value(value));
  }
  return sdla_arena_format(arena, "%.*s", (int)text.length - 1, sdla_text_string(&text));
}

static void summarise_worst(sdla_text *text, const json_t *rows) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena, .right_aligned = 0xe};
  bool *shown = SDLA_NEW(arena, bool, json_array_size(rows));
  SDLA_GRID_ROW(&grid, "worst rows", "measured", "simulated", "error", "bound by");
  for (int rank = 0; rank < WORST_ROWS; rank++) {
    const json_t *row, *worst = NULL;
    size_t index, worst_index = 0;
    json_array_foreach (rows, index, row) {
      if (shown[index] || json_is_true(sdla_tree_at(row, "fitted_on"))) continue;
      if (!worst || fabs(sdla_number_at(row, "error")) > fabs(sdla_number_at(worst, "error")))
        worst = row, worst_index = index;
    }
    if (!worst) break;
    shown[worst_index] = true;
    SDLA_GRID_ROW(&grid, shape_text(arena, worst), sdla_quantity_at(arena, worst, "measured_s", SDLA_SECONDS),
                  sdla_quantity_at(arena, worst, "simulated_s", SDLA_SECONDS), signed_percent_at(arena, worst, "error"),
                  sdla_text_at(worst, "bound"));
  }
  sdla_text_print(text, "\n");
  sdla_grid_print(&grid, text);
}

static void summarise_fit(sdla_text *text, const json_t *result) {
  sdla_grid grid = {.arena = text->arena, .right_aligned = 6};
  size_t index;
  const json_t *field;
  SDLA_GRID_ROW(&grid, "field", "before", "after");
  json_array_foreach (sdla_tree_at(result, "fit.fields"), index, field)
    SDLA_GRID_ROW(&grid, sdla_text_at(field, "key"), sdla_text_at(field, "before"), sdla_text_at(field, "after"));
  SDLA_GRID_ROW(&grid, "mean error", sdla_percent_at(text->arena, result, "fit.mean_error_before"),
                sdla_percent_at(text->arena, result, "mean_error"));
  sdla_text_print(text, "\n");
  sdla_grid_print(&grid, text);
  const char *path = sdla_text_at(result, "inputs.output");
  sdla_text_print(text, "\n%s%s\n", *path ? "Wrote " : "To keep the fitted chip, add -o FILE.yaml", path);
}

void sdla_summarise_measurements(sdla_text *text, const json_t *result) {
  const json_t *tables = sdla_tree_at(result, "tables"), *table, *fit = sdla_tree_at(result, "fit");
  sdla_grid grid = {.arena = text->arena, .right_aligned = 0x7e};
  size_t index;
  sdla_text_print(text, "%s against measurements%s\n", sdla_text_at(result, "inputs.chip"),
                  fit ? ": fitted on half of the rows, with the errors of the other half" : "");
  SDLA_GRID_ROW(&grid, "table", "rows", "mean error", "median", "p90", "bias", "fitted roofline");
  json_array_foreach (tables, index, table) add_table_row(&grid, sdla_text_at(table, "file"), table);
  if (json_array_size(tables) > 1) add_table_row(&grid, "all", result);
  sdla_grid_print(&grid, text);
  summarise_worst(text, sdla_tree_at(result, "results"));
  if (fit) summarise_fit(text, result);
}
