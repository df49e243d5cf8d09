#include "command/serving_results.h"

#include "machine/fields.h"

#include <inttypes.h>
#include <math.h>

static const struct {
  const char *key, *label;
} latencies[SDLA_LATENCY_COUNT] = {
    {"ttft_s", "first token"}, {"tpot_s", "per output token"}, {"itl_s", "between tokens"}, {"e2e_s", "whole request"}};

static const char *const ways[] = {"tp", "pp", "dp", "ep"};

static void put_pool(sdla_tree entry, const sdla_service *service, const sdla_served *served, int index) {
  const sdla_deployment *deployment = &service->pools[index].deployment;
  const sdla_pool_use *use = &served->pools[index];
  sdla_split split = deployment->split;
  const int64_t counts[] = {split.tp, split.pp, split.dp, sdla_max(split.ep, 1)};
  sdla_tree_text(entry, "role", index == SDLA_PREFILL_POOL ? "prefill" : service->pool_count > 1 ? "decode" : "both");
  sdla_tree_text(entry, "chip", deployment->chip->name);
  sdla_tree_integer(entry, "chips", sdla_split_chips(split));
  for (int i = 0; i < SDLA_COUNT(ways); i++) sdla_tree_integer(entry, ways[i], counts[i]);
  sdla_tree_real(entry, "busy_share", use->busy_s / served->duration_s);
  sdla_tree_integer(entry, "steps", use->steps);
  sdla_tree_real(entry, "mean_batch", (double)use->stepped_sequences / (double)use->steps);
  sdla_tree_integer(entry, "longest_request_tokens", use->cache_tokens);
  sdla_tree_real(entry, "peak_cache_share", use->peak_cache_share);
}

static void put_prices(sdla_tree list, const sdla_service *service, const sdla_prices *prices) {
  for (sdla_price price = 0; price < SDLA_PRICE_COUNT; price++)
    for (int i = 0; i < (price == SDLA_PRICE_CHIP ? service->pool_count : 1); i++) {
      const sdla_chip *chip = service->pools[i].deployment.chip;
      if (i && chip == service->pools[0].deployment.chip) continue;
      sdla_basis basis = price == SDLA_PRICE_CHIP ? sdla_chip_field(chip, "price")->basis : SDLA_ASSUMED;
      sdla_tree entry = sdla_tree_object(list, NULL);
      sdla_tree_text(entry, "key", i ? "prefill chip" : sdla_price_infos[price].key);
      sdla_tree_real(entry, "value", sdla_price_of(prices, price, chip));
      sdla_tree_text(entry, "unit", sdla_price_infos[price].unit);
      sdla_tree_text(entry, "basis", sdla_basis_names[prices->given[price] ? SDLA_USER : basis]);
    }
}

static void put_bill(sdla_tree object, const sdla_service *service, const sdla_served *served,
                     const sdla_prices *prices) {
  sdla_bill bill = sdla_bill_of(service, served, prices);
  double tokens = (double)served->output_tokens;
  sdla_tree_text(object, "chip", service->pools[SDLA_MAIN_POOL].deployment.chip->name);
  sdla_tree_integer(object, "chips", bill.chips);
  sdla_tree_real(object, "provisioned_power_w", bill.provisioned_power_w);
  sdla_tree_real(object, "energy_j", bill.energy_j);
  sdla_tree_real(object, "tokens_per_s", tokens ? tokens / served->duration_s : 0);
  sdla_tree_real(object, "tokens_per_joule", tokens ? tokens / bill.energy_j : 0);
  sdla_tree_real(object, "tokens_per_rack_per_s", tokens ? tokens / served->duration_s / bill.racks : 0);
  sdla_tree_real(object, "tokens_per_dollar", tokens / bill.dollars);
  sdla_tree_real(object, "dollars_per_million_tokens", bill.dollars / tokens * 1e6);
  sdla_tree_real(object, "dollars_per_hour", bill.dollars / served->duration_s * 3600);
  put_prices(sdla_tree_list(object, "prices"), service, prices);
}

void sdla_put_served(sdla_tree object, const sdla_service *service, const sdla_served *served,
                     const sdla_prices *prices) {
  sdla_tree requests = sdla_tree_object(object, "requests");
  sdla_tree_integer(requests, "arrived", served->arrived);
  sdla_tree_integer(requests, "finished", served->finished);
  sdla_tree_integer(requests, "rejected", served->rejected);
  sdla_tree_integer(object, "requests_without_output", served->without_output);
  sdla_tree_integer(object, "input_tokens", served->input_tokens);
  sdla_tree_integer(object, "output_tokens", served->output_tokens);
  sdla_tree_real(object, "duration_s", served->duration_s);
  sdla_tree_real(object, "offered_requests_per_s", served->offered_per_s);
  sdla_tree_real(object, "goodput_requests_per_s",
                 served->within_targets ? (double)served->within_targets / served->duration_s : 0);
  sdla_tree_real(object, "within_targets_share", (double)served->within_targets / (double)served->arrived);
  for (int i = 0; i < SDLA_LATENCY_COUNT; i++) {
    sdla_tree spread = sdla_tree_object(object, latencies[i].key);
    sdla_tree_real(spread, "mean", served->latencies[i].mean);
    sdla_tree_real(spread, "p50", served->latencies[i].p50);
    sdla_tree_real(spread, "p90", served->latencies[i].p90);
    sdla_tree_real(spread, "p99", served->latencies[i].p99);
  }
  sdla_tree_real(object, "prefix_hit_rate", (double)served->cached_tokens / (double)sdla_max(served->input_tokens, 1));
  sdla_tree_integer(object, "preemptions", served->preemptions);
  sdla_tree_real(object, "offloaded_bytes", served->offloaded_bytes);
  sdla_tree_real(object, "reloaded_bytes", served->reloaded_bytes);
  sdla_tree_real(object, "kv_transfer_bytes", served->transfer_bytes);
  sdla_tree_real(object, "kv_transfer_mean_s", served->transfer_s / (double)served->transfers);
  put_bill(object, service, served, prices);
  sdla_tree pools = sdla_tree_list(object, "pools");
  for (int i = 0; i < service->pool_count; i++) put_pool(sdla_tree_object(pools, NULL), service, served, i);
}

sdla_status sdla_put_audit(sdla_invocation *invocation, sdla_tree entry, sdla_recorder *recorder,
                           const sdla_service *service, const sdla_served *served, sdla_error *error) {
  sdla_audit audit;
  SDLA_TRY(sdla_served_audit(service, served, recorder, &audit, error));
  sdla_tree steps = sdla_tree_object(entry, "steps");
  int64_t simulated = 0;
  for (int i = 0; i < service->pool_count; i++) {
    simulated += sdla_costs_probes(service->pools[i].costs);
    if (!audit.costs[i].time_ps) continue;
    sdla_tree pool = {invocation->arena, json_array_get(sdla_tree_at(entry.json, "pools"), (size_t)i)};
    sdla_bound bound = sdla_cost_bound(&audit.costs[i]);
    sdla_tree_text(pool, "bound", bound.bound);
    sdla_tree_text(pool, "bound_field", bound.field);
  }
  int64_t count = served->pools[SDLA_MAIN_POOL].steps + served->pools[SDLA_PREFILL_POOL].steps;
  sdla_tree_integer(steps, "count", count);
  sdla_tree_real(steps, "time_s",
                 (served->pools[SDLA_MAIN_POOL].step_s + served->pools[SDLA_PREFILL_POOL].step_s) /
                     (double)sdla_max(count, 1));
  sdla_tree_integer(steps, "simulated", service->pools[SDLA_MAIN_POOL].deployment.timing.exact ? count : simulated);
  sdla_tree_integer(steps, "checked", audit.steps);
  sdla_tree_real(steps, "mean_error", audit.mean_error);
  sdla_tree_real(steps, "worst_error", audit.worst_error);
  if (audit.worst_error > 0.03)
    sdla_warn(invocation,
              "a checked step's cost was %.1f%% from its own simulation, and the mean is %.1f%%; --exact simulates "
              "every step",
              100 * audit.worst_error, 100 * audit.mean_error);
  return SDLA_OK;
}

void sdla_warn_of_served(sdla_invocation *invocation, sdla_model *model, const sdla_served *served,
                         const json_t *entry) {
  sdla_error ignored; /* what the model cannot compute was rejected */
  int64_t longest = served->pools[SDLA_MAIN_POOL].cache_tokens, prompt = served->pools[SDLA_PREFILL_POOL].cache_tokens;
  if (served->rejected)
    sdla_warn(invocation,
              "%" PRId64 " of the requests can never fit and were rejected: a replica takes one of %" PRId64
              " tokens at most%s",
              served->rejected, longest,
              prompt && prompt < longest ? sdla_arena_format(invocation->arena, ", and a prompt of %" PRId64, prompt)
                                         : "");
  if (served->without_output)
    sdla_warn(invocation,
              "%" PRId64
              " of the requests have no output tokens: their prompts are computed, and they have no latencies",
              served->without_output);
  if (served->output_tokens && !json_is_number(sdla_tree_at(entry, "dollars_per_hour")))
    sdla_warn(invocation, "a chip has no price, so there is no cost; give --price chip=DOLLARS");
  sdla_model_check_length(model, served->longest, "", &ignored);
  sdla_put_model_notes(invocation, model);
}

const char *sdla_pools_text(sdla_arena *arena, const json_t *entry) {
  sdla_text text = {.arena = arena};
  const json_t *pools = sdla_tree_at(entry, "pools");
  for (size_t index = json_array_size(pools); index-- > 0;) {
    const json_t *pool = json_array_get(pools, index);
    const char *before = " (";
    sdla_text_print(&text, "%.0f x %s", sdla_number_at(pool, "chips"), sdla_text_at(pool, "chip"));
    for (int i = 0; i < SDLA_COUNT(ways); i++) {
      if (sdla_number_at(pool, ways[i]) < 2) continue;
      sdla_text_print(&text, "%s%s %.0f", before, ways[i], sdla_number_at(pool, ways[i]));
      before = ", ";
    }
    sdla_text_print(&text, "%s%s", *before == ',' ? ")" : "",
                    index                        ? " for prefill, "
                    : json_array_size(pools) > 1 ? " for decode"
                                                 : "");
  }
  return sdla_text_string(&text);
}

const char *sdla_targets_text(sdla_arena *arena, const json_t *result, const json_t *entry, const char *between) {
  static const char *const names[] = {[SDLA_TTFT] = "ttft", [SDLA_TPOT] = "tpot"};
  double percentile = sdla_number_at(result, "inputs.percentile");
  sdla_text text = {.arena = arena};
  for (int i = 0; i < SDLA_COUNT(names); i++) {
    const char *target = sdla_arena_format(arena, "inputs.%s_s", names[i]);
    const char *reached = sdla_arena_format(arena, percentile > 0 ? "%s_at_percentile_s" : "%s_s.p90", names[i]);
    if (sdla_number_at(result, target) == 0 || !json_is_number(sdla_tree_at(entry, reached))) continue;
    sdla_text_print(&text, "%sp%g %s: %s, %s the target of %s", text.length ? between : "",
                    percentile > 0 ? percentile : 90, latencies[i].label,
                    sdla_quantity_at(arena, entry, reached, SDLA_SECONDS),
                    sdla_number_at(entry, reached) > sdla_number_at(result, target) ? "OVER" : "within",
                    sdla_quantity_at(arena, result, target, SDLA_SECONDS));
  }
  return sdla_text_string(&text);
}

static const char *prices_text(sdla_arena *arena, const json_t *entry) {
  sdla_text text = {.arena = arena};
  size_t index;
  const json_t *price;
  json_array_foreach (sdla_tree_at(entry, "prices"), index, price) {
    const char *unit = sdla_text_at(price, "unit");
    sdla_text_print(&text, "%s%s %g%s%s (%s)", index ? ", " : "", sdla_text_at(price, "key"),
                    sdla_number_at(price, "value"), *unit ? " " : "", unit, sdla_text_at(price, "basis"));
  }
  return sdla_text_string(&text);
}

#define ROW(label, ...) SDLA_GRID_ROW(grid, (label), sdla_arena_format(arena, __VA_ARGS__))
#define COUNT(path) sdla_count_at(arena, entry, (path))
#define AMOUNT(path, unit) sdla_quantity_at(arena, entry, (path), (unit))

static void summarise_pool(sdla_grid *grid, const json_t *pool, bool is_only) {
  sdla_arena *arena = grid->arena;
  const char *label = is_only ? "replicas" : sdla_arena_format(arena, "%s pool", sdla_text_at(pool, "role"));
  ROW(label, "busy %s of the time, %.1f requests a step, cache up to %s full",
      sdla_percent_at(arena, pool, "busy_share"), sdla_number_at(pool, "mean_batch"),
      sdla_percent_at(arena, pool, "peak_cache_share"));
  if (*sdla_text_at(pool, "bound"))
    ROW("", "sampled steps are bound by %s; --set %s relieves it", sdla_text_at(pool, "bound"),
        sdla_text_at(pool, "bound_field"));
}

static void summarise_figures(sdla_grid *grid, const json_t *entry, bool has_targets) {
  sdla_arena *arena = grid->arena;
  ROW("requests", "%s arrived, %s finished, %s rejected, in %s", COUNT("requests.arrived"), COUNT("requests.finished"),
      COUNT("requests.rejected"), AMOUNT("duration_s", SDLA_SECONDS));
  double offered = sdla_number_at(entry, "offered_requests_per_s");
  ROW("offered", "%s", offered > 0 ? sdla_arena_format(arena, "%.4g requests/s", offered) : "all at once");
  if (has_targets)
    ROW("goodput", "%.4g requests/s; %s of the requests meet the targets",
        sdla_number_at(entry, "goodput_requests_per_s"), sdla_percent_at(arena, entry, "within_targets_share"));
  ROW("tokens", "%s in, %s of them from the prefix cache; %s out", COUNT("input_tokens"),
      sdla_percent_at(arena, entry, "prefix_hit_rate"), COUNT("output_tokens"));
  ROW("output", "%s tokens/s, %s a rack, %.3g tokens/J", COUNT("tokens_per_s"), COUNT("tokens_per_rack_per_s"),
      sdla_number_at(entry, "tokens_per_joule"));
  ROW("power", "%s provisioned, with hosts and switches", AMOUNT("provisioned_power_w", SDLA_WATTS));
  if (json_is_number(sdla_tree_at(entry, "dollars_per_million_tokens"))) {
    ROW("cost", "%.3g USD a million output tokens, %.2f USD an hour",
        sdla_number_at(entry, "dollars_per_million_tokens"), sdla_number_at(entry, "dollars_per_hour"));
    ROW("", "%s", prices_text(arena, entry));
  }
  size_t index;
  const json_t *pool;
  json_array_foreach (sdla_tree_at(entry, "pools"), index, pool)
    summarise_pool(grid, pool, !sdla_tree_at(entry, "pools.1"));
  if (sdla_number_at(entry, "preemptions") > 0) ROW("preemptions", "%s", COUNT("preemptions"));
  if (sdla_number_at(entry, "offloaded_bytes") > 0)
    ROW("host memory", "%s written, %s read back", AMOUNT("offloaded_bytes", SDLA_BYTES),
        AMOUNT("reloaded_bytes", SDLA_BYTES));
  if (sdla_number_at(entry, "kv_transfer_bytes") > 0)
    ROW("between pools", "%s of cache, %s a request", AMOUNT("kv_transfer_bytes", SDLA_BYTES),
        AMOUNT("kv_transfer_mean_s", SDLA_SECONDS));
}

void sdla_summary_served(sdla_text *text, const json_t *result, const json_t *entry) {
  static const char *const columns[] = {"mean", "p50", "p90", "p99"};
  sdla_arena *arena = text->arena;
  sdla_grid figures = {.arena = arena}, table = {.arena = arena, .right_aligned = 0x1e};
  const char *targets = sdla_targets_text(arena, result, entry, "\n  ");
  if (*targets) sdla_text_print(text, "  %s\n\n", targets);
  summarise_figures(&figures, entry, *targets);
  sdla_grid_print(&figures, text);
  SDLA_GRID_ROW(&table, "latency", columns[0], columns[1], columns[2], columns[3]);
  for (int i = 0; i < SDLA_LATENCY_COUNT; i++) {
    const json_t *spread = sdla_tree_at(entry, latencies[i].key);
    SDLA_GRID_ROW(&table, latencies[i].label);
    for (int j = 0; j < SDLA_COUNT(columns); j++)
      sdla_grid_cell(&table, json_is_number(sdla_tree_at(spread, columns[j]))
                                 ? sdla_quantity_at(arena, spread, columns[j], SDLA_SECONDS)
                                 : "-");
  }
  sdla_text_print(text, "\n");
  sdla_grid_print(&table, text);
}
