/* `validate` without measurements: reruns the commands behind published figures, and sets the results beside them. */
#include "base/embedded.h"
#include "command/claim_file.h"
#include "command/validate.h"
#include "command/words.h"
#include "report/summary.h"
#include "study/model_gemms.h"

#include <math.h>
#include <string.h>

enum { SWEEP_SHAPES = 6000, MOST_RUNS_LISTED = 64 };

static sdla_status load_experiments(sdla_invocation *invocation, sdla_experiments *out, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const char *path = sdla_given(invocation, "claims")->text;
  sdla_bytes text;
  if (path) {
    SDLA_TRY(sdla_yaml_read_file(arena, path, &text, error));
    return sdla_claim_file_parse(arena, path, text, out, error);
  }
  for (const char *const *name = sdla_embedded_names(arena, "claims"); *name; name++) {
    const sdla_embedded_file *file = sdla_embedded_find(sdla_arena_format(arena, "claims/%s.yaml", *name));
    SDLA_TRY(sdla_claim_file_parse(arena, file->path, (sdla_bytes){file->text, file->length}, out, error));
  }
  return SDLA_OK;
}

/* A file of claims may come from anyone, so its commands may neither write files nor start another validation. */
static sdla_status check_harmless(sdla_arena *arena, const sdla_word_list *words, sdla_error *error) {
  static const char *const commands[] = {"op", "estimate", "collective", "serving", "plan", "match"};
  bool known = false;
  for (int i = 0; i < SDLA_COUNT(commands) && words->count; i++) known |= strcmp(words->items[0], commands[i]) == 0;
  if (!known) return SDLA_REFUSE(error, "a claim's command is op, estimate, collective, serving, plan or match");
  sdla_invocation trial = {.arena = arena};
  int used;
  SDLA_TRY(sdla_words_find_command(arena, words->items, words->count, &trial.command, &used, error));
  SDLA_TRY(sdla_words_parse(&trial, words->items + used, words->count - used, error));
  SDLA_EACH (value, trial.values)
    if (value->given && value->option->writes)
      return SDLA_REFUSE(error, "a claim's command may not write files; remove --%s", value->option->name);
  return SDLA_OK;
}

static sdla_status execute(sdla_arena *arena, const char *line, json_t **out, sdla_error *error) {
  sdla_word_list words = {0};
  sdla_word_list_add(arena, line, &words);
  SDLA_TRY_IN(check_harmless(arena, &words, error), error, "`sdla %s`", line);
  sdla_invocation run = {.arena = arena};
  SDLA_TRY_IN(sdla_invocation_execute(&run, words.items, words.count, error), error, "`sdla %s`", line);
  *out = run.result.json;
  return run.failed ? SDLA_REFUSE(error, "`sdla %s` failed; run it to see why", line) : SDLA_OK;
}

static sdla_status list_model_gemms(sdla_arena *arena, sdla_word_list *over, sdla_error *error) {
  sdla_gemm_shapes shapes;
  SDLA_TRY(sdla_model_gemms(arena, SWEEP_SHAPES, &shapes, error));
  SDLA_EACH (shape, shapes) {
    const char *flags = sdla_arena_format(arena, "--m %lld --n %lld --k %lld", (long long)shape->m, (long long)shape->n,
                                          (long long)shape->k);
    *SDLA_PUSH(arena, *over) = flags;
  }
  return SDLA_OK;
}

static const char *line_of(sdla_arena *arena, const sdla_experiment *experiment, int run) {
  const char *flags = experiment->over.items[run];
  return sdla_arena_format(arena, "%s --chip %s%s%s", experiment->command, experiment->chip, *flags ? " " : "", flags);
}

/* Gives each claim's value in each run: those of the first claim, then those of the second. */
static sdla_status run_experiment(sdla_invocation *invocation, const sdla_experiment *experiment, double *values,
                                  sdla_error *error) {
  json_t *baseline = NULL, *result;
  int runs = experiment->over.count;
  if (experiment->baseline)
    SDLA_TRY_IN(execute(invocation->arena, experiment->baseline, &baseline, error), error, "%s", experiment->place);
  for (int run = 0; run < runs; run++) {
    SDLA_TRY(sdla_progress_report(&invocation->progress, experiment->command, run, runs, "runs", error));
    sdla_arena *scratch = sdla_arena_child(invocation->arena);
    SDLA_TRY_IN(execute(scratch, line_of(scratch, experiment, run), &result, error), error, "%s", experiment->place);
    if (baseline && json_object_set(result, "baseline", baseline)) sdla_arena_exhausted(scratch);
    for (int claim = 0; claim < experiment->claims.count; claim++)
      SDLA_TRY(sdla_claim_read(&experiment->claims.items[claim], result, &values[claim * runs + run], error));
    sdla_arena_destroy(scratch);
  }
  return SDLA_OK;
}

/* Where no run reaches the published figure, the highest stands for them. -1 if none met the conditions. */
static int run_to_take(const sdla_claim *claim, const double *values, int runs) {
  int taken = -1;
  for (int run = 0; run < runs; run++) {
    if (isnan(values[run])) continue;
    if (claim->take == SDLA_TAKE_FIRST_REACHING && values[run] >= claim->published) return run;
    if (taken < 0 || (claim->take == SDLA_TAKE_LOWEST ? values[run] < values[taken] : values[run] > values[taken]))
      taken = run;
  }
  return taken;
}

static sdla_status put_claim(sdla_tree list, const sdla_experiment *experiment, const sdla_claim *claim,
                             const double *values, sdla_error *error) {
  int runs = experiment->over.count, taken = run_to_take(claim, values, runs);
  if (taken < 0) return SDLA_REFUSE(error, "%s: no run meets the conditions in `where`", claim->place);
  double excess = values[taken] / claim->published - 1;
  sdla_tree entry = sdla_tree_object(list, NULL);
  sdla_tree_text(entry, "chip", experiment->chip);
  sdla_tree_text(entry, "name", claim->name);
  sdla_tree_real(entry, "published", claim->published);
  sdla_tree_boolean(entry, "at_least", claim->at_least);
  sdla_tree_real(entry, "simulated", values[taken]);
  sdla_tree_text(entry, "unit", claim->unit);
  /* An unresolved figure's run was chosen for being near it, so the distance says nothing. */
  sdla_tree_real(entry, "error",
                 strcmp(claim->role, "unresolved") == 0 ? NAN
                 : claim->at_least                      ? fmin(excess, 0)
                                                        : excess);
  sdla_tree_text(entry, "role", claim->role);
  sdla_tree_text(entry, "note", claim->note);
  sdla_tree_text(entry, "command", line_of(list.arena, experiment, taken));
  sdla_tree_integer(entry, "runs", runs);
  if (claim->take != SDLA_TAKE_FIRST_REACHING) return SDLA_OK;
  sdla_tree sweep = sdla_tree_list(entry, "sweep");
  for (int run = 0; run < runs && run < MOST_RUNS_LISTED; run++) {
    sdla_tree point = sdla_tree_object(sweep, NULL);
    sdla_tree_text(point, "flags", experiment->over.items[run]);
    sdla_tree_real(point, "simulated", values[run]);
    sdla_tree_boolean(point, "first_reaching", run == taken && excess >= 0);
  }
  return SDLA_OK;
}

sdla_status sdla_validate_claims(sdla_invocation *invocation, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const sdla_option_value *chip = sdla_given(invocation, "chip");
  sdla_experiments experiments = {0};
  SDLA_TRY(load_experiments(invocation, &experiments, error));
  if (!chip->given) sdla_tree_text(invocation->inputs, "chip", NULL);
  sdla_tree list = sdla_tree_list(invocation->result, "claims");
  SDLA_EACH (experiment, experiments) {
    if (chip->given && strcasecmp(chip->text, experiment->chip) != 0) continue;
    if (experiment->over_model_gemms) SDLA_TRY(list_model_gemms(arena, &experiment->over, error));
    size_t runs = (size_t)experiment->over.count;
    double *values = SDLA_NEW(arena, double, (size_t)experiment->claims.count *runs);
    SDLA_TRY(run_experiment(invocation, experiment, values, error));
    SDLA_EACH (claim, experiment->claims) {
      SDLA_TRY(put_claim(list, experiment, claim, values, error));
      values += runs;
    }
  }
  if (json_array_size(list.json)) return SDLA_OK;
  return SDLA_REFUSE(error, "there is no published figure for chip '%s'; give --measurements FILE.csv", chip->text);
}

static const char *figure_at(sdla_arena *arena, const json_t *root, const char *path, const char *unit) {
  if (strcmp(unit, "share") == 0) return sdla_arena_format(arena, "%.2f%%", 100 * sdla_number_at(root, path));
  for (sdla_unit known = SDLA_UNITLESS + 1; known < SDLA_UNIT_COUNT; known++)
    if (strcmp(unit, sdla_unit_symbols[known]) == 0) return sdla_quantity_at(arena, root, path, known);
  double value = sdla_number_at(root, path);
  return sdla_arena_format(arena, "%s%s%s",
                           value >= 1000 ? sdla_count_at(arena, root, path) : sdla_arena_format(arena, "%.4g", value),
                           *unit ? " " : "", unit);
}

static void summarise_sweep(sdla_text *text, const json_t *claim) {
  sdla_grid grid = {.arena = text->arena, .right_aligned = 2};
  size_t index;
  const json_t *point;
  json_array_foreach (sdla_tree_at(claim, "sweep"), index, point)
    SDLA_GRID_ROW(&grid, sdla_text_at(point, "flags"),
                  figure_at(text->arena, point, "simulated", sdla_text_at(claim, "unit")),
                  json_is_true(sdla_tree_at(point, "first_reaching")) ? "reaches the published figure" : "");
  sdla_text_print(text, "\n%s: %s\n", sdla_text_at(claim, "name"), sdla_text_at(claim, "note"));
  sdla_grid_print(&grid, text);
}

void sdla_summarise_claims(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena, .right_aligned = 0x1c};
  size_t index;
  const json_t *claim;
  SDLA_GRID_ROW(&grid, "chip", "figure", "published", "simulated", "error", "role");
  json_array_foreach (sdla_tree_at(result, "claims"), index, claim) {
    const char *unit = sdla_text_at(claim, "unit"),
               *floor = json_is_true(sdla_tree_at(claim, "at_least")) ? "over " : "";
    const json_t *excess = sdla_tree_at(claim, "error");
    SDLA_GRID_ROW(&grid, sdla_text_at(claim, "chip"), sdla_text_at(claim, "name"),
                  sdla_arena_format(arena, "%s%s", floor, figure_at(arena, claim, "published", unit)),
                  figure_at(arena, claim, "simulated", unit),
                  json_is_number(excess) ? sdla_arena_format(arena, "%+.1f%%", 100 * json_number_value(excess)) : "-",
                  sdla_text_at(claim, "role"));
  }
  sdla_text_print(text, "Published figures, rerun (--json has the command behind each)\n");
  sdla_grid_print(&grid, text);
  json_array_foreach (sdla_tree_at(result, "claims"), index, claim)
    if (sdla_tree_at(claim, "sweep")) summarise_sweep(text, claim);
}
