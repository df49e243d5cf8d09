/* `match`: which hardware suits a workload. */
#include "base/embedded.h"
#include "command/batch_options.h"
#include "command/chip_choices.h"
#include "command/general_options.h"
#include "command/match/maps.h"
#include "command/match/summary.h"
#include "command/routing_options.h"
#include "command/split_options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const sdla_option match_options[] = {
    {"among", SDLA_OPTION_TEXT, "CHIP,...", .help = "built-in chips or chip files (default: all that are built in)"},
    {"chip", SDLA_OPTION_TEXT, "NAME|FILE", .help = "one more chip to compare with those"},
    {"objective", SDLA_OPTION_CHOICE, "time|energy|cost", "what orders the ranking", .fallback = "time"},
    SDLA_PRICE_OPTION,
    {"equal-power", SDLA_OPTION_QUANTITY, "POWER", "also compare as many replicas of each as fit in this, as 10kW",
     .unit = SDLA_WATTS, .minimum = 1e-3, .maximum = 1e12},
    {0},
};

static const sdla_option setting_options[] = {
    {"set", SDLA_OPTION_TEXTS, "KEY=VALUE", .help = "override one field of every chip"},
    {0},
};

static sdla_status read_entrants(sdla_matching *self, sdla_error *error) {
  sdla_invocation *invocation = self->invocation;
  sdla_chip_choices choices = {0};
  const char *own = sdla_given(invocation, "chip")->text;
  SDLA_TRY(sdla_given_prices(invocation, &self->prices, error));
  SDLA_TRY(sdla_given_among(invocation, &choices, error));
  if (!choices.count)
    for (const char *const *name = sdla_embedded_names(invocation->arena, "chips"); *name; name++)
      SDLA_TRY(sdla_chip_choices_add(invocation, *name, &choices, error));
  if (own) SDLA_TRY(sdla_chip_choices_add(invocation, own, &choices, error));
  SDLA_EACH (each, choices)
    *SDLA_PUSH(invocation->arena, self->entrants) = (sdla_entrant){each->name, each->chip, &self->prices};
  return SDLA_OK;
}

/* The command with every given option that `estimate` shares, but for those of one group, which may be NULL. */
static sdla_word_list words_without(const sdla_invocation *invocation, const sdla_option *omitted) {
  sdla_arena *arena = invocation->arena;
  sdla_word_list words = {0};
  *SDLA_PUSH(arena, words) = "estimate";
  SDLA_EACH (value, invocation->values) {
    const sdla_option *option = value->option;
    if (!value->given || (omitted && sdla_option_is_among(option, omitted)) ||
        sdla_option_is_among(option, match_options) || sdla_option_is_among(option, sdla_explain_options) ||
        sdla_option_is_among(option, sdla_common_options))
      continue;
    for (int32_t i = 0; i == 0 || i < value->texts.count; i++)
      *SDLA_PUSH(arena, words) =
          sdla_arena_format(arena, "--%s=%s", option->name, value->texts.count ? value->texts.items[i] : value->text);
  }
  return words;
}

static void put_primitives(sdla_tree list, const sdla_primitives *primitives) {
  double operations = 0, bytes = 0;
  SDLA_EACH (primitive, primitives->list) operations += primitive->operations, bytes += primitive->bytes;
  SDLA_EACH (primitive, primitives->list) {
    sdla_tree entry = sdla_tree_object(list, NULL);
    sdla_tree_text(entry, "name", primitive->kind->name);
    sdla_tree_integer(entry, "calls", primitive->calls);
    sdla_tree_real(entry, "flop", primitive->flop);
    sdla_tree_real(entry, "operations", primitive->operations);
    sdla_tree_real(entry, "bytes", round(primitive->bytes));
    sdla_tree_real(entry, "operations_share", primitive->operations / operations);
    sdla_tree_real(entry, "bytes_share", primitive->bytes / bytes);
    sdla_tree_real(entry, "arithmetic_intensity", primitive->operations / primitive->bytes);
    sdla_tree_text(entry, "access_pattern", primitive->kind->access);
    sdla_tree_real(entry, "parallelism", round(primitive->parallelism));
    sdla_tree_text(entry, "parallel_over", primitive->kind->parallel_over);
  }
}

static int compare_places(const void *left, const void *right) {
  const sdla_place *a = left, *b = right;
  if (a->key != b->key) return a->key < b->key ? -1 : 1;
  if (a->figures[SDLA_MATCH_TIME] != b->figures[SDLA_MATCH_TIME])
    return a->figures[SDLA_MATCH_TIME] < b->figures[SDLA_MATCH_TIME] ? -1 : 1;
  return (int)(a->trial.entrant - b->trial.entrant);
}

static sdla_status rank(sdla_matching *self, const sdla_match_work *work, sdla_error *error) {
  sdla_arena *arena = self->invocation->arena;
  int32_t count = self->entrants.count;
  self->ranking = SDLA_NEW(arena, sdla_place, count);
  for (int32_t i = 0; i < count; i++) {
    sdla_place *each = &self->ranking[i];
    SDLA_TRY(sdla_matching_try(self, work, &self->entrants.items[i], &each->trial, error));
    const json_t *result = each->trial.result;
    each->figures[SDLA_MATCH_TIME] = result ? sdla_number_at(result, "time_s") : INFINITY;
    each->figures[SDLA_MATCH_ENERGY] = result ? sdla_number_at(result, "energy_j") : INFINITY;
    each->figures[SDLA_MATCH_COST] = fmin(sdla_trial_dollars(&each->trial), INFINITY);
    each->key = each->figures[sdla_given(self->invocation, "objective")->integer];
  }
  qsort(self->ranking, (size_t)count, sizeof *self->ranking, compare_places);
  if (self->ranking->trial.result) return SDLA_OK;
  sdla_text reasons = {.arena = arena};
  for (const sdla_place *each = self->ranking; each < self->ranking + sdla_min(count, 4); each++)
    sdla_text_print(&reasons, "\n  %s: %s", each->trial.entrant->name, each->trial.obstacle);
  return SDLA_FAIL(error, SDLA_DOES_NOT_FIT, "no chip runs the work%s", sdla_text_string(&reasons));
}

static void put_ranking(const sdla_matching *self, const sdla_match_work *work) {
  static const char *const objectives[SDLA_MATCH_OBJECTIVES] = {"time", "energy", "cost"};
  sdla_tree list = sdla_tree_list(self->invocation->result, "ranking");
  const sdla_place *end = self->ranking + self->entrants.count;
  for (const sdla_place *each = self->ranking; each < end; each++) {
    sdla_tree entry = sdla_tree_object(list, NULL);
    sdla_put_trial(entry, &each->trial);
    sdla_tree ranks = sdla_tree_object(entry, "rank"), arguments = sdla_tree_list(entry, "arguments");
    for (int i = 0; i < SDLA_MATCH_OBJECTIVES; i++) {
      int64_t better = 0;
      for (const sdla_place *other = self->ranking; other < end; other++)
        better += other->figures[i] < each->figures[i];
      if (isfinite(each->figures[i])) sdla_tree_integer(ranks, objectives[i], better + 1);
    }
    if (!each->trial.result) continue;
    for (int32_t i = 1; i < work->words.count; i++) sdla_tree_text(arguments, NULL, work->words.items[i]);
    SDLA_EACH (word, each->trial.chosen) sdla_tree_text(arguments, NULL, *word);
    size_t index;
    const json_t *warning;
    json_array_foreach (sdla_tree_at(each->trial.result, "warnings"), index, warning) {
      if (sdla_match_repeats(warning)) sdla_warn(self->invocation, "%s", json_string_value(warning));
    }
  }
}

static double replica_power_w(const sdla_trial *trial) {
  const sdla_chip *chip = trial->entrant->chip;
  return chip->power_limit_w > 0 ? sdla_number_at(trial->result, "inputs.chips") * sdla_provisioned_power_w(chip) : 0;
}

static double replicas_within(const sdla_trial *trial, double power_w) {
  return replica_power_w(trial) > 0 ? floor(power_w / replica_power_w(trial)) : 0;
}

/* Replicas share nothing, so their throughputs add up. */
static void put_equal_power(const sdla_matching *self, double power_w) {
  sdla_arena *arena = self->invocation->arena;
  int32_t count = self->entrants.count;
  sdla_place *order = sdla_arena_copy(arena, self->ranking, (size_t)count, sizeof *order);
  for (sdla_place *each = order; each < order + count; each++)
    each->key = -replicas_within(&each->trial, power_w) / each->figures[SDLA_MATCH_TIME];
  qsort(order, (size_t)count, sizeof *order, compare_places);
  sdla_tree list = sdla_tree_list(self->invocation->result, "equal_power");
  for (const sdla_place *each = order; each < order + count && each->trial.result; each++) {
    const sdla_trial *trial = &each->trial;
    double replicas = replicas_within(trial, power_w), tokens_per_s = sdla_number_at(trial->result, "tokens_per_s");
    sdla_tree entry = sdla_tree_object(list, NULL);
    sdla_put_entrant(entry, trial->entrant);
    sdla_tree_real(entry, "replicas", replicas);
    sdla_tree_real(entry, "chips", replicas * sdla_number_at(trial->result, "inputs.chips"));
    sdla_tree_real(entry, "provisioned_power_w", replicas * replica_power_w(trial));
    sdla_tree_real(entry, "runs_per_s", replicas / each->figures[SDLA_MATCH_TIME]);
    sdla_tree_real(entry, "tokens_per_s", tokens_per_s > 0 ? replicas * tokens_per_s : NAN);
    const char *need = sdla_quantity_format(arena, (sdla_quantity){replica_power_w(trial), SDLA_WATTS});
    sdla_tree_text(entry, "reason",
                   replicas > 0                 ? NULL
                   : replica_power_w(trial) > 0 ? sdla_arena_format(arena, "one replica needs %s", need)
                                                : "its power.limit is unknown");
  }
}

static void resolve_inputs(const sdla_matching *self, const sdla_match_work *work) {
  sdla_tree inputs = self->invocation->inputs, among = sdla_tree_list(inputs, "among");
  SDLA_EACH (entrant, self->entrants) sdla_tree_text(among, NULL, entrant->name);
  if (json_object_update(inputs.json, work->resolved)) sdla_arena_exhausted(inputs.arena);
  if (!work->survey.tokens) sdla_tree_text(inputs, "phase", NULL);
}

static sdla_word_list winner_words(sdla_arena *arena, const json_t *result) {
  sdla_word_list words = {0};
  *SDLA_PUSH(arena, words) = "estimate";
  sdla_words_append(arena, sdla_tree_at(result, "ranking.0.arguments"), &words);
  return words;
}

/* The recorder keeps the winner's chip, so this runs in the invocation's own arena. */
static sdla_status explain_winner(const sdla_matching *self, sdla_error *error) {
  sdla_invocation *invocation = self->invocation;
  const sdla_entrant *entrant = self->ranking->trial.entrant;
  sdla_word_list words = winner_words(invocation->arena, invocation->result.json);
  sdla_invocation winner = {
      .arena = invocation->arena, .progress = invocation->progress, .recorder = invocation->recorder};
  invocation->chip = entrant->chip;
  if (sdla_chip_is_neuromorphic(entrant->chip))
    sdla_warn_unused(invocation, "profile trace", "on an analytic estimate");
  return sdla_invocation_execute(&winner, words.items, words.count, error);
}

static sdla_status match(sdla_invocation *invocation, sdla_error *error) {
  if (invocation->original)
    return sdla_repeat_winner(invocation, winner_words(invocation->arena, invocation->original), error);
  sdla_matching self = {invocation};
  sdla_match_work work;
  bool maps = sdla_given(invocation, "report")->given;
  SDLA_TRY(read_entrants(&self, error));
  self.standing = (sdla_standing){&invocation->progress, "matching", "trials",
                                  .total = self.entrants.count * (1 + sdla_map_trials(maps))};
  SDLA_TRY(sdla_match_work_create(invocation->arena, words_without(invocation, NULL), &work, error));
  resolve_inputs(&self, &work);
  put_primitives(sdla_tree_list(invocation->result, "primitives"), &work.survey.primitives);
  SDLA_TRY(rank(&self, &work, error));
  put_ranking(&self, &work);
  const sdla_option_value *power = sdla_given(invocation, "equal-power");
  if (power->given) put_equal_power(&self, power->real);
  SDLA_TRY(sdla_put_format_map(&self, words_without(invocation, sdla_format_options), error));
  if (maps) SDLA_TRY(sdla_put_workload_map(&self, error));
  return sdla_is_to_explain(invocation) ? explain_winner(&self, error) : SDLA_OK;
}

const sdla_command sdla_match_command = {
    .name = "match",
    .summary = "rank chips for a workload by time, energy and cost, and say why",
    .details = "Each chip runs `estimate` with the flags given here, on the fewest chips that hold the work unless a "
               "split is given. --profile, --trace and --sensitivity explain the winner.",
    .options = {sdla_model_options, match_options, setting_options, sdla_workload_options, sdla_general_options,
                sdla_batch_options, sdla_routing_options, sdla_split_options, sdla_format_options,
                sdla_compression_options, sdla_compiler_options, sdla_simulation_options, sdla_explain_options},
    .examples = {"match qwen2.5-7b --batch 16 --context 16384 --among a100,h100,maia200",
                 "match llama-3.1-70b --phase prefill --among h100,b200,tpu-v7 --objective cost --equal-power 20kW",
                 "match resnet-50 --among h100,groq,corsair --report match.html"},
    .run = match,
    .summarise = sdla_summary_match,
    .views = sdla_match_views,
};
