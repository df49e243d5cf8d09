/* `plan`: the cheapest deployment that meets latency targets. */
#include "study/serving/plan.h"
#include "command/chip_choices.h"
#include "command/plan_summary.h"
#include "command/routing_options.h"
#include "command/serving_results.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

static const sdla_option own_options[] = {
    {"percentile", SDLA_OPTION_QUANTITY, "P", "of the requests, at which the targets must hold", "90", .minimum = 1,
     .maximum = 100},
    {"max-chips", SDLA_OPTION_COUNT, "N", "the most chips (default: 96, or what --max-power allows)", .minimum = 1,
     .maximum = SDLA_MAX_CHIPS},
    {"max-power", SDLA_OPTION_QUANTITY, "POWER", "the most for chips, hosts and switches, as 500kW",
     .unit = SDLA_WATTS},
    {"among", SDLA_OPTION_TEXT, "CHIP,...", .help = "the chips to choose from, in place of --chip"},
    {"objective", SDLA_OPTION_CHOICE, "cost|power|chips", "what to make least", .fallback = "cost"},
    {0},
};

typedef struct {
  sdla_invocation *invocation;
  const sdla_prices *prices;
  sdla_chip_choices choices;
  const sdla_candidate **bests; /* of each choice, or NULL */
} planner;

static void put_count(sdla_tree list, const char *prefix, const char *name, int64_t value) {
  sdla_tree_text(list, NULL, sdla_arena_format(list.arena, "--%s%s", prefix, name));
  sdla_tree_text(list, NULL, sdla_arena_format(list.arena, "%" PRId64, value));
}

/* The limits on the batch are left out, since each candidate has its own. */
static void put_given(sdla_tree list, const sdla_invocation *invocation, const sdla_option *group) {
  sdla_word_list words = {0};
  for (const sdla_option *option = group; option->name; option++)
    if (strncmp(option->name, "max-batch", strlen("max-batch")) != 0)
      sdla_value_words(list.arena, sdla_given(invocation, option->name), &words);
  sdla_put_words(list, words);
}

static void put_arguments(sdla_tree list, const planner *self, const sdla_candidate *candidate) {
  const sdla_service *service = &candidate->service;
  sdla_tree_text(list, NULL, "--chip");
  SDLA_EACH (each, self->choices)
    if (each->chip == service->pools[SDLA_MAIN_POOL].deployment.chip) sdla_tree_text(list, NULL, each->name);
  put_count(list, "", "chips", candidate->bill.chips);
  for (int i = 0; i < service->pool_count; i++) {
    sdla_split split = service->pools[i].deployment.split;
    const char *prefix = i == SDLA_PREFILL_POOL ? "prefill-" : "";
    if (i == SDLA_PREFILL_POOL) put_count(list, prefix, "chips", sdla_split_chips(split));
    put_count(list, prefix, "tp", split.tp);
    if (split.pp > 1) put_count(list, prefix, "pp", split.pp);
    if (split.ep > 1) put_count(list, prefix, "ep", split.ep);
  }
  put_count(list, "", "max-batch", service->max_batch);
  put_count(list, "", "max-batch-tokens", service->max_tokens);
  const sdla_option *const groups[] = {sdla_chip_options + 1, sdla_service_options,  sdla_routing_options,
                                       sdla_format_options,   sdla_compiler_options, sdla_simulation_options};
  for (int i = 0; i < SDLA_COUNT(groups); i++) put_given(list, self->invocation, groups[i]);
}

static void put_candidate(sdla_tree entry, const planner *self, const sdla_candidate *candidate) {
  sdla_put_served(entry, &candidate->service, &candidate->served, self->prices);
  sdla_tree_text(entry, "deployment", sdla_pools_text(entry.arena, entry.json));
  sdla_tree_integer(entry, "max_batch", candidate->service.max_batch);
  sdla_tree_integer(entry, "max_batch_tokens", candidate->service.max_tokens);
  sdla_tree_boolean(entry, "meets_targets", sdla_candidate_qualifies(candidate));
  sdla_tree_real(entry, "ttft_at_percentile_s", candidate->served.latencies[SDLA_TTFT].at_percentile);
  sdla_tree_real(entry, "tpot_at_percentile_s", candidate->served.latencies[SDLA_TPOT].at_percentile);
  sdla_tree_real(entry, "latency_over_target", candidate->ratio);
  put_arguments(sdla_tree_list(entry, "arguments"), self, candidate);
}

static sdla_status read_choices(planner *self, const sdla_plan_request *request, sdla_error *error) {
  sdla_invocation *invocation = self->invocation;
  const sdla_option_value *chip = sdla_given(invocation, "chip");
  if (sdla_given(invocation, "among")->given && chip->given)
    return SDLA_REFUSE(error, "--among takes the place of --chip; give one of them");
  SDLA_TRY(sdla_given_among(invocation, &self->choices, error));
  if (!self->choices.count)
    *SDLA_PUSH(invocation->arena, self->choices) =
        (sdla_chip_choice){chip->text, request->service.pools[SDLA_MAIN_POOL].deployment.chip};
  SDLA_EACH (each, self->choices) {
    if (request->objective == SDLA_LEAST_COST && isnan(sdla_price_of(self->prices, SDLA_PRICE_CHIP, each->chip)))
      return SDLA_REFUSE(error, "chip %s has no price; give --price chip=DOLLARS, or another --objective", each->name);
    if (each->chip->power_limit_w == 0 && (request->objective == SDLA_LEAST_POWER || isfinite(request->max_power_w)))
      return SDLA_REFUSE(error, "chip %s has no power.limit; give it one with --set", each->name);
  }
  return SDLA_OK;
}

static sdla_status read_request(sdla_invocation *invocation, const sdla_given_service *given, const sdla_load *load,
                                sdla_plan_request *out, sdla_error *error) {
  enum { USUAL_MOST_CHIPS = 96 };
  const sdla_option_value *chips = sdla_given(invocation, "max-chips"), *power = sdla_given(invocation, "max-power");
  if (isinf(given->service.ttft_target_s) && isinf(given->service.tpot_target_s))
    return SDLA_REFUSE(error, "`plan` needs a target: --ttft TIME, --tpot TIME or both");
  *out = (sdla_plan_request){given->service,
                             load,
                             &given->prices,
                             chips->given   ? chips->integer
                             : power->given ? SDLA_MAX_CHIPS
                                            : USUAL_MOST_CHIPS,
                             power->given ? power->real : INFINITY,
                             (sdla_objective)sdla_given(invocation, "objective")->integer,
                             sdla_given(invocation, "max-batch")->given,
                             sdla_given(invocation, "max-batch-tokens")->given};
  out->service.pools[SDLA_MAIN_POOL].deployment.no_advice = true;
  out->service.percentile = sdla_given(invocation, "percentile")->real;
  sdla_tree_integer(invocation->inputs, "max_chips", out->max_chips);
  if (!out->keeps_max_batch) sdla_tree_text(invocation->inputs, "max_batch", NULL);
  if (!out->keeps_max_tokens) sdla_tree_text(invocation->inputs, "max_batch_tokens", NULL);
  return SDLA_OK;
}

/* The search keeps no steps, so the winner is replayed once more for what bounds it. */
static sdla_status put_winner(const planner *self, sdla_model *model, const sdla_load *load, const sdla_candidate *best,
                              sdla_error *error) {
  sdla_invocation *invocation = self->invocation;
  sdla_served served;
  invocation->failed = !sdla_candidate_qualifies(best);
  sdla_tree_text(invocation->result, "best", NULL);
  sdla_tree winner = sdla_tree_object(invocation->result, invocation->failed ? "nearest" : "best");
  put_candidate(winner, self, best);
  SDLA_TRY(sdla_serve(invocation->arena, &best->service, load, &served, error));
  SDLA_TRY(sdla_put_audit(invocation, winner, sdla_is_to_explain(invocation) ? invocation->recorder : NULL,
                          &best->service, &served, error));
  sdla_warn_of_served(invocation, model, &served, winner.json);
  if (isfinite(best->service.tpot_target_s) && !json_is_number(sdla_tree_at(winner.json, "tpot_at_percentile_s")))
    sdla_warn(invocation, "no request makes a second token, so --tpot holds nothing to a target");
  const sdla_chip *chip = best->service.pools[SDLA_MAIN_POOL].deployment.chip;
  sdla_tree_text(invocation->inputs, "chip", chip->name);
  sdla_put_known_errors(invocation->result, chip);
  return SDLA_OK;
}

static void put_others(const planner *self, const sdla_candidates *tried) {
  sdla_invocation *invocation = self->invocation;
  sdla_tree result = invocation->result;
  sdla_tree by_chip = sdla_tree_list(result, "by_chip"), list = sdla_tree_list(result, "frontier");
  for (int32_t i = 0; i < self->choices.count; i++)
    if (self->bests[i]) put_candidate(sdla_tree_object(by_chip, NULL), self, self->bests[i]);
  sdla_candidates frontier = sdla_plan_frontier(invocation->arena, tried);
  SDLA_EACH (each, frontier) put_candidate(sdla_tree_object(list, NULL), self, *each);
  sdla_tree_integer(result, "tried", tried->count);
  sdla_tree load = sdla_tree_list(result, "load_arguments");
  put_given(load, invocation, sdla_model_options);
  put_given(load, invocation, sdla_load_options);
}

/* A refusal without its remedies, which are flags of `serving`. */
static const char *cause_of(sdla_arena *arena, const sdla_error *error) {
  const char *split = strstr(error->message, "; split it"), *remedy = split ? split : strstr(error->message, "; use ");
  return sdla_arena_format(arena, "%.*s", remedy ? (int)(remedy - error->message) : INT_MAX, error->message);
}

static sdla_status plan(sdla_invocation *invocation, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  if (invocation->original)
    return sdla_repeat_winner(invocation, sdla_plan_winner_words(arena, invocation->original), error);
  sdla_given_service given;
  sdla_load load;
  sdla_plan_request request;
  planner self = {invocation, &given.prices};
  SDLA_TRY(sdla_service_as_given(invocation, &given, error));
  SDLA_TRY(sdla_given_load(invocation, &load, error));
  SDLA_TRY(read_request(invocation, &given, &load, &request, error));
  SDLA_TRY(read_choices(&self, &request, error));
  sdla_standing standing = {&invocation->progress, "planning", "deployments tried"};
  sdla_progress progress = sdla_standing_progress(&standing);
  request.service.pools[SDLA_MAIN_POOL].deployment.timing.progress = &progress;
  request.standing = &standing;
  sdla_candidates tried = {0};
  const sdla_candidate *best = NULL;
  self.bests = SDLA_NEW(arena, const sdla_candidate *, self.choices.count);
  for (int32_t i = 0; i < self.choices.count; i++) {
    const sdla_chip_choice *each = &self.choices.items[i];
    standing.task = sdla_arena_format(arena, "planning on %s, chip %d of %d", each->name, i + 1, self.choices.count);
    SDLA_TRY(sdla_plan_search(arena, &request, each->chip, &tried, &self.bests[i], error));
    if (!self.bests[i])
      sdla_warn(invocation, "no deployment of %s within the limits runs: %s", each->name, cause_of(arena, error));
    else if (sdla_candidate_is_better(self.bests[i], best))
      best = self.bests[i];
  }
  if (!best)
    return SDLA_FAIL(error, SDLA_DOES_NOT_FIT,
                     "no deployment within the limits runs the model: %s\nTry a higher --max-chips or --max-power, a "
                     "narrower --dtype, or another chip.",
                     cause_of(arena, error));
  SDLA_TRY(put_winner(&self, given.model, &load, best, error));
  put_others(&self, &tried);
  sdla_put_plan_answer(invocation);
  return SDLA_OK;
}

const sdla_command sdla_plan_command = {
    .name = "plan",
    .summary = "find the cheapest deployment that meets latency targets",
    .details = "It replays the load on each candidate, as `serving` does. Limits on the batch are searched unless they "
               "are given. --report, --profile, --trace and --sensitivity explain the winner.",
    .options = {sdla_model_options, sdla_load_options, sdla_service_options, own_options, sdla_chip_options,
                sdla_routing_options, sdla_format_options, sdla_compiler_options, sdla_simulation_options,
                sdla_explain_options},
    .examples = {"plan llama-3.1-8b --count 500 --rate 50 --input-len 1000 --output-len 100 --ttft 300ms --tpot 15ms "
                 "--max-chips 4",
                 "plan llama-3.2-1b --count 200 --rate 100 --input-len 500 --output-len 50 --tpot 5ms --among "
                 "maia200,h100 --max-power 3kW"},
    .run = plan,
    .summarise = sdla_summary_plan,
    .views = sdla_plan_views,
    .timed = "steps",
};
