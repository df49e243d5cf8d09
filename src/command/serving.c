/* `serving`: replays a load of requests on a deployment. */
#include "base/csv_write.h"
#include "command/routing_options.h"
#include "command/serving_results.h"
#include "command/split_options.h"
#include "event/clock.h"
#include "study/standing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define CHIP_COUNT .minimum = 1, .maximum = SDLA_MAX_CHIPS

static const sdla_option own_options[] = {
    {"prefill-chips", SDLA_OPTION_COUNT, "N", "chips, out of --chips, that only take in prompts",
     .maximum = SDLA_MAX_CHIPS},
    {"prefill-chip", SDLA_OPTION_TEXT, "NAME|FILE", .help = "their chip (default: --chip with its --set)"},
    {"prefill-set", SDLA_OPTION_TEXTS, "KEY=VALUE", .help = "override one field of it"},
    {"prefill-tp", SDLA_OPTION_COUNT, "N", "their --tp (default: that, if it is given and divides them)", CHIP_COUNT},
    {"prefill-pp", SDLA_OPTION_COUNT, "N", "their --pp", "1", CHIP_COUNT},
    {"prefill-dp", SDLA_OPTION_COUNT, "N", "their --dp", CHIP_COUNT},
    {"prefill-ep", SDLA_OPTION_COUNT, "N", "their --ep", "1", CHIP_COUNT},
    {"csv", SDLA_OPTION_TEXT, "FILE.csv", "write a row for each request", .host_only = true, .writes = true},
    {0},
};

static sdla_status read_prefill_chip(sdla_invocation *invocation, const sdla_chip **chip, sdla_error *error) {
  const sdla_option_value *name = sdla_given(invocation, "prefill-chip"), *own = sdla_given(invocation, "prefill-set");
  SDLA_LIST(const char *) settings = {0};
  if (!name->given && !own->given) return SDLA_OK;
  if (!name->given)
    SDLA_EACH (setting, sdla_given(invocation, "set")->texts) *SDLA_PUSH(invocation->arena, settings) = *setting;
  SDLA_EACH (setting, own->texts) *SDLA_PUSH(invocation->arena, settings) = *setting;
  return sdla_chip_load(invocation->arena, name->given ? name->text : sdla_given(invocation, "chip")->text,
                        settings.items, settings.count, chip, error);
}

static sdla_status read_prefill_pool(sdla_invocation *invocation, int64_t chips, sdla_deployment *deployment,
                                     sdla_error *error) {
  const sdla_option_value *main_tp = sdla_given(invocation, "tp");
  sdla_split asked = {sdla_given(invocation, "prefill-tp")->integer, sdla_given(invocation, "prefill-pp")->integer,
                      sdla_given(invocation, "prefill-dp")->integer, 0, sdla_given(invocation, "prefill-ep")->integer};
  if (!asked.tp && !asked.dp && main_tp->given && chips % (main_tp->integer * asked.pp) == 0)
    asked.tp = main_tp->integer;
  SDLA_TRY(read_prefill_chip(invocation, &deployment->chip, error));
  return sdla_split_resolve(asked, chips, deployment, error);
}

static sdla_status read_pools(sdla_invocation *invocation, sdla_service *service, sdla_error *error) {
  sdla_deployment decode = service->pools[SDLA_MAIN_POOL].deployment, prefill = decode;
  int64_t taken = sdla_given(invocation, "prefill-chips")->integer, chips = sdla_given(invocation, "chips")->integer;
  if (sdla_given(invocation, "micro-batches")->given)
    return SDLA_REFUSE(error, "a server keeps one step in flight for each stage; leave out --micro-batches");
  SDLA_EACH (value, invocation->values)
    if (value->given && !sdla_given(invocation, "prefill-chips")->given &&
        strncmp(value->option->name, "prefill-", strlen("prefill-")) == 0)
      return SDLA_REFUSE(error, "--%s is for a prefill pool; add --prefill-chips N", value->option->name);
  if (!taken) {
    SDLA_TRY(sdla_given_split(invocation, &decode, error));
  } else {
    if (chips <= taken)
      return SDLA_REFUSE(error, "--prefill-chips %" PRId64 " comes out of --chips, so give a larger --chips", taken);
    SDLA_TRY_IN(sdla_split_resolve(sdla_split_asked(invocation), chips - taken, &decode, error), error,
                "the decode pool has %" PRId64 " chips", chips - taken);
    SDLA_TRY_IN(read_prefill_pool(invocation, taken, &prefill, error), error, "the prefill pool");
    sdla_tree_integer(invocation->inputs, "tp", decode.split.tp);
    sdla_tree_integer(invocation->inputs, "dp", decode.split.dp);
    sdla_tree_integer(invocation->inputs, "prefill_tp", prefill.split.tp);
    sdla_tree_integer(invocation->inputs, "prefill_dp", prefill.split.dp);
    service->pools[service->pool_count++] = sdla_pool_create(invocation->arena, service, prefill);
  }
  service->pools[SDLA_MAIN_POOL] = sdla_pool_create(invocation->arena, service, decode);
  return SDLA_OK;
}

/* Its first columns make it a trace that --requests reads. */
static sdla_status write_requests(sdla_output *output, const sdla_load *load, const sdla_served *served,
                                  sdla_error *error) {
  static const char *const headings[] = {"arrived_at", "input_tokens", "output_tokens", "conversation",
                                         "turn",       "replica",      "cached_tokens", "preemptions",
                                         "ttft_s",     "tpot_s",       "e2e_s",         "status"};
  sdla_csv_writer writer = {.output = output};
  for (int i = 0; i < SDLA_COUNT(headings); i++) sdla_csv_write_text(&writer, headings[i]);
  sdla_csv_end_row(&writer);
  for (int64_t i = 0; i < served->arrived; i++) {
    const sdla_outcome *outcome = &served->outcomes[i];
    sdla_lengths lengths = sdla_load_lengths(load, i);
    int64_t conversation = i / load->turns;
    const double numbers[] = {(double)outcome->arrival_ps / SDLA_PS_PER_S,
                              (double)lengths.input,
                              (double)lengths.output,
                              (double)conversation,
                              (double)(i % load->turns),
                              outcome->rank < 0 ? NAN : (double)outcome->rank,
                              outcome->cached_tokens,
                              outcome->preemptions,
                              sdla_outcome_latency_s(outcome, lengths.output, SDLA_TTFT),
                              sdla_outcome_latency_s(outcome, lengths.output, SDLA_TPOT),
                              sdla_outcome_latency_s(outcome, lengths.output, SDLA_E2E)};
    for (int j = 0; j < SDLA_COUNT(numbers); j++) sdla_csv_write_number(&writer, numbers[j]);
    sdla_csv_write_text(&writer, outcome->finish_ps < 0 ? "rejected" : "finished");
    sdla_csv_end_row(&writer);
  }
  return sdla_output_commit(output, error);
}

static void put_moments(sdla_tree list, const sdla_served *served) {
  SDLA_EACH (moment, served->moments) {
    sdla_tree entry = sdla_tree_object(list, NULL);
    sdla_tree_real(entry, "time_s", moment->time_s);
    sdla_tree_integer(entry, "waiting", moment->waiting);
    sdla_tree_integer(entry, "running", moment->running);
    sdla_tree_real(entry, "cache_share", moment->cache_share);
  }
}

static void put_some_requests(sdla_tree list, const sdla_load *load, const sdla_served *served) {
  enum { MOST_POINTS = 1000 };
  for (int64_t i = 0; i < served->arrived; i += sdla_divide_up(served->arrived, MOST_POINTS)) {
    const sdla_outcome *outcome = &served->outcomes[i];
    int64_t output = sdla_load_lengths(load, i).output;
    sdla_tree entry = sdla_tree_object(list, NULL);
    sdla_tree_real(entry, "arrival_s", (double)outcome->arrival_ps / SDLA_PS_PER_S);
    sdla_tree_real(entry, "ttft_s", sdla_outcome_latency_s(outcome, output, SDLA_TTFT));
    sdla_tree_real(entry, "tpot_s", sdla_outcome_latency_s(outcome, output, SDLA_TPOT));
  }
}

static const char *verdict_of(sdla_arena *arena, const json_t *result) {
  return sdla_arena_format(arena, "%s in %s, served on %s", sdla_text_at(result, "inputs.model"),
                           sdla_formats_text(arena, result), sdla_pools_text(arena, result));
}

static sdla_status serve(sdla_invocation *invocation, sdla_error *error) {
  sdla_given_service given;
  sdla_load load;
  sdla_served served;
  sdla_output *table = NULL;
  const char *path = sdla_given(invocation, "csv")->text;
  SDLA_TRY(sdla_service_as_given(invocation, &given, error));
  sdla_standing standing = {&invocation->progress, "serving", "requests"};
  sdla_progress progress = sdla_standing_progress(&standing);
  given.service.pools[SDLA_MAIN_POOL].deployment.timing.progress = &progress;
  SDLA_TRY(read_pools(invocation, &given.service, error));
  SDLA_TRY(sdla_given_load(invocation, &load, error));
  if (path) SDLA_TRY_IN(sdla_output_open(invocation->arena, path, &table, error), error, "--csv");
  SDLA_TRY(sdla_serve(invocation->arena, &given.service, &load, &served, error));
  sdla_put_served(invocation->result, &given.service, &served, &given.prices);
  SDLA_TRY(sdla_put_audit(invocation, invocation->result, invocation->recorder, &given.service, &served, error));
  put_moments(sdla_tree_list(invocation->result, "over_time"), &served);
  put_some_requests(sdla_report_rows(invocation, "some_requests"), &load, &served);
  sdla_tree answer = sdla_tree_object(sdla_report_rows(invocation, "answer"), NULL);
  sdla_tree_text(answer, "verdict", verdict_of(invocation->arena, invocation->result.json));
  sdla_tree_text(answer, "cause",
                 sdla_targets_text(invocation->arena, invocation->result.json, invocation->result.json, "; "));
  sdla_warn_of_served(invocation, given.model, &served, invocation->result.json);
  return table ? write_requests(table, &load, &served, error) : SDLA_OK;
}

static void summarise(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_text_print(text, "%s\n", verdict_of(arena, result));
  sdla_summary_served(text, result, result);
  sdla_text_print(text,
                  "\n%s steps, priced from %s simulated ones; %s checked against their own simulation were within %s\n",
                  sdla_count_at(arena, result, "steps.count"), sdla_count_at(arena, result, "steps.simulated"),
                  sdla_count_at(arena, result, "steps.checked"), sdla_percent_at(arena, result, "steps.worst_error"));
}

/* clang-format off */
static const sdla_report_view views[] = {
  {SDLA_VIEW_VERDICT, "Deployment", "answer", {{"verdict"}, {"cause"}}},
  {SDLA_VIEW_FIGURES, "Service", "",
   {{"ttft_s.p90", "First token, p90", "s"}, {"tpot_s.p90", "Per token, p90", "s"}, {"tokens_per_s", "Output", "tokens/s"},
    {"goodput_requests_per_s", "Goodput", "requests/s"}, {"within_targets_share", "Within the targets", "share"}, {"tokens_per_joule", "Efficiency", "tokens/J"},
    {"dollars_per_million_tokens", "A million tokens", "USD"}, {"prefix_hit_rate", "Prompts cached", "share"}}},
  {SDLA_VIEW_LINES, "Requests over time", "over_time", {{"time_s", "Time", "s"}, {"running", "Running"}, {"waiting", "Waiting"}}},
  {SDLA_VIEW_LINES, "Cache over time", "over_time", {{"time_s", "Time", "s"}, {"cache_share", "Held by requests", "share"}}},
  {SDLA_VIEW_POINTS, "Latencies", "some_requests",
   {{"arrival_s", "Arrival", "s"}, {"ttft_s", "First token", "s", true}, {"tpot_s", "Per output token", "s"}},
   .note = "Of up to 1,000 requests, evenly spaced."},
  SDLA_POOL_VIEWS(""),
  {0},
};
/* clang-format on */

const sdla_command sdla_serving_command = {
    .name = "serving",
    .summary = "replay a load of requests on a deployment, for its latencies and its cost",
    .details = "A load is --requests FILE, or --count, --input-len and --output-len with --rate or --concurrency.",
    .options = {sdla_model_options, sdla_load_options, sdla_service_options, sdla_chip_options, sdla_split_options,
                own_options, sdla_routing_options, sdla_format_options, sdla_compiler_options, sdla_simulation_options,
                sdla_explain_options},
    .examples =
        {"serving llama-3.1-8b --count 200 --rate 20 --input-len 1000 --output-len 200 --ttft 300ms --tpot 15ms",
         "serving llama-3.1-8b --count 100 --rate 50 --input-len 2000 --output-len 100 --chips 4 --tp 1 "
         "--prefill-chips 2",
         "serving qwen3-8b --count 20 --concurrency 8 --input-len 1024 --output-len 64 --turns 5 --turn-input-len 256 "
         "--tool-time 2s"},
    .run = serve,
    .summarise = summarise,
    .views = views,
    .timed = "steps",
};
