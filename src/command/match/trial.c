#include "command/match/trial.h"

#include "command/split_options.h"
#include "report/summary.h"

#include <math.h>
#include <string.h>

enum { MOST_TP = 128 };

static sdla_word_list joined(sdla_arena *arena, sdla_word_list first, sdla_word_list second) {
  sdla_word_list words = {0};
  SDLA_EACH (word, first) *SDLA_PUSH(arena, words) = *word;
  SDLA_EACH (word, second) *SDLA_PUSH(arena, words) = *word;
  return words;
}

sdla_status sdla_match_work_create(sdla_arena *arena, sdla_word_list words, sdla_match_work *out, sdla_error *error) {
  *out = (sdla_match_work){words};
  sdla_invocation parsed = {.arena = arena};
  int used;
  sdla_invocation_start_result(&parsed);
  out->resolved = parsed.inputs.json;
  SDLA_TRY(sdla_words_find_command(arena, words.items, words.count, &parsed.command, &used, error));
  SDLA_TRY(sdla_words_parse(&parsed, words.items + used, words.count - used, error));
  SDLA_EACH (value, parsed.values)
    out->has_split |= value->given && sdla_option_is_among(value->option, sdla_split_options);
  return sdla_given_survey(&parsed, &out->survey, error);
}

typedef struct {
  sdla_arena *arena;
  const sdla_progress *progress;
  const sdla_match_work *work;
  sdla_trial *best;
  sdla_status refusal; /* of the latest attempt */
} sizing;

/* Without the names of the model and the chip, and the remedies, which are for a user of `estimate`. */
static const char *cause_of(sdla_arena *arena, const char *message) {
  const char *need = strstr(message, "it needs "), *start = need ? need : message, *remedy = strstr(start, "; use ");
  return sdla_arena_format(arena, "%.*s", (int)(remedy ? (size_t)(remedy - start) : strlen(start)), start);
}

/* Keeps the result if it is the fastest so far, or else the first obstacle. */
static sdla_status attempt(sizing *self, int64_t tp, int64_t pp, sdla_error *error) {
  sdla_arena *arena = self->arena, *scratch = sdla_arena_child(arena);
  sdla_trial *best = self->best;
  sdla_word_list chosen = {0};
  *SDLA_PUSH(arena, chosen) = sdla_arena_format(arena, "--chip=%s", best->entrant->name);
  if (tp > 1) *SDLA_PUSH(arena, chosen) = sdla_arena_format(arena, "--tp=%lld", (long long)tp);
  if (pp > 1) *SDLA_PUSH(arena, chosen) = sdla_arena_format(arena, "--pp=%lld", (long long)pp);
  sdla_word_list words = joined(scratch, self->work->words, chosen);
  sdla_invocation run = {.arena = scratch, .progress = *self->progress, .searching = true};
  sdla_status status = sdla_invocation_execute(&run, words.items, words.count, error);
  if (status == SDLA_OK && run.failed)
    status = SDLA_REFUSE(error, "its program faults: %s", sdla_text_at(run.result.json, "findings.0.message"));
  self->refusal = status;
  if (status == SDLA_OK &&
      (!best->result || sdla_number_at(run.result.json, "time_s") < sdla_number_at(best->result, "time_s"))) {
    best->result = sdla_json_keep(arena, json_incref(run.result.json));
    best->chosen = chosen;
  }
  if (status != SDLA_OK && !best->obstacle) best->obstacle = cause_of(arena, error->message);
  sdla_arena_destroy(scratch);
  return status == SDLA_BAD_INPUT || status == SDLA_DOES_NOT_FIT ? SDLA_OK : status;
}

/* More than any program can keep on the chip. */
static double memory_bytes(const sdla_chip *chip) {
  return (double)chip->dram_bytes +
         (double)chip->clusters *
             ((double)chip->cluster_sram_bytes + (double)(chip->tiles_per_cluster * chip->tile_sram_bytes));
}

static sdla_status try_more_chips(sizing *self, sdla_error *error) {
  const sdla_survey *survey = &self->work->survey;
  const sdla_chip *chip = self->best->entrant->chip;
  int64_t joined_chips = sdla_network_chips(&chip->network), most = sdla_min(joined_chips, MOST_TP * survey->layers);
  double least = fmax(2, ceil(survey->primitives.stored_bytes / memory_bytes(chip)));
  bool refused[MOST_TP + 1] = {false};
  for (int64_t chips = (int64_t)fmin(least, (double)most + 1); chips <= most && !self->best->result; chips++)
    for (int64_t tp = sdla_min(chips, MOST_TP); tp > 0 && chips / tp <= survey->layers; tp--) {
      if (chips % tp || refused[tp]) continue;
      SDLA_TRY(attempt(self, tp, chips / tp, error));
      refused[tp] = self->refusal == SDLA_BAD_INPUT;
    }
  if (self->best->result) return SDLA_OK;
  const char *limit = !survey->layers ? "this workload cannot be split over chips"
                      : joined_chips == 1
                          ? "it has no network"
                          : sdla_arena_format(self->arena, "no split over the %lld chips that its network joins fits",
                                              (long long)joined_chips);
  self->best->obstacle = sdla_arena_format(self->arena, "%s; %s", self->best->obstacle, limit);
  return SDLA_OK;
}

sdla_status sdla_matching_try(sdla_matching *matching, const sdla_match_work *work, const sdla_entrant *entrant,
                              sdla_trial *out, sdla_error *error) {
  *out = (sdla_trial){entrant};
  sdla_progress progress = sdla_standing_progress(&matching->standing);
  sizing self = {matching->invocation->arena, &progress, work, out};
  SDLA_TRY(sdla_standing_report(&matching->standing, error));
  matching->standing.done++;
  SDLA_TRY(attempt(&self, 1, 1, error));
  bool sizes = self.refusal == SDLA_DOES_NOT_FIT && !work->has_split && !sdla_chip_is_neuromorphic(entrant->chip);
  return sizes ? try_more_chips(&self, error) : SDLA_OK;
}

double sdla_trial_dollars(const sdla_trial *trial) {
  if (!trial->result) return NAN;
  double chip_s = sdla_number_at(trial->result, "inputs.chips") * sdla_number_at(trial->result, "time_s");
  return sdla_dollars_of(trial->entrant->prices, trial->entrant->chip, chip_s,
                         sdla_number_at(trial->result, "energy_j"));
}

static const char *reason_of(sdla_arena *arena, const sdla_trial *trial) {
  const json_t *result = trial->result;
  const sdla_chip *chip = trial->entrant->chip;
  if (!result) return trial->obstacle;
  sdla_text text = {.arena = arena};
  if (sdla_chip_is_neuromorphic(chip))
    sdla_text_print(&text, "analytic: bound by %s", sdla_text_at(result, "bound"));
  else
    sdla_text_print(&text, "%s binds %.0f%% of the time", sdla_text_at(result, "bound"),
                    100 * sdla_number_at(result, "bound_share"));
  sdla_text_print(&text, " (%s is %s, %s)", sdla_text_at(result, "bound_field"), sdla_text_at(result, "bound_setting"),
                  sdla_text_at(result, "bound_basis"));
  if (sdla_tree_at(result, "peak_fraction"))
    sdla_text_print(&text, "; uses %s of peak compute", sdla_percent_at(arena, result, "peak_fraction.compute"));
  if (sdla_number_at(result, "dram_bytes") > 0)
    sdla_text_print(&text, " and %s of DRAM bandwidth", sdla_percent_at(arena, result, "peak_fraction.dram"));
  if (trial->obstacle)
    sdla_text_print(&text, "; takes %s chips, since %s", sdla_count_at(arena, result, "inputs.chips"), trial->obstacle);
  return sdla_text_string(&text);
}

static void copy_keys(sdla_tree entry, const json_t *from, const char *const *keys) {
  for (; *keys; keys++) {
    json_t *value = json_object_get(from, *keys);
    if (json_object_set(entry.json, *keys, value ? value : json_null())) sdla_arena_exhausted(entry.arena);
  }
}

void sdla_put_entrant(sdla_tree entry, const sdla_entrant *entrant) {
  const sdla_chip *chip = entrant->chip;
  const char *name = entrant->name;
  bool analytic = sdla_chip_is_neuromorphic(chip);
  sdla_tree_text(entry, "chip", name);
  sdla_tree_text(entry, "label", sdla_arena_format(entry.arena, "%s%s", name, analytic ? " (analytic)" : ""));
  sdla_tree_text(entry, "architecture", chip->architecture);
  sdla_tree_text(entry, "sdla_class", chip->sdla_class);
  sdla_tree_text(entry, "method", analytic ? "analytic" : "simulated");
}

void sdla_put_trial(sdla_tree entry, const sdla_trial *trial) {
  sdla_put_entrant(entry, trial->entrant);
  copy_keys(entry, json_object_get(trial->result, "inputs"), (const char *[]){"chips", "tp", "pp", NULL});
  copy_keys(entry, trial->result,
            (const char *[]){"time_s", "energy_j", "tokens_per_s", "bound", "bound_share", "bound_field", "bound_basis",
                             "peak_fraction", "movement_share", "known_error", "warnings", NULL});
  sdla_tree_real(entry, "dollars_per_million_runs", 1e6 * sdla_trial_dollars(trial));
  sdla_tree_text(entry, "reason", reason_of(entry.arena, trial));
}
