#include "command/plan_summary.h"

#include "command/serving_results.h"

#include <math.h>

static const json_t *winner_of(const json_t *result) {
  return sdla_tree_at(result, sdla_tree_at(result, "nearest") ? "nearest" : "best");
}

sdla_word_list sdla_plan_winner_words(sdla_arena *arena, const json_t *result) {
  sdla_word_list words = {0};
  *SDLA_PUSH(arena, words) = "serving";
  sdla_words_append(arena, sdla_tree_at(result, "load_arguments"), &words);
  sdla_words_append(arena, sdla_tree_at(winner_of(result), "arguments"), &words);
  return words;
}

static const char *verdict_of(sdla_arena *arena, const json_t *result) {
  bool met = !sdla_tree_at(result, "nearest");
  return sdla_arena_format(arena, "%s in %s: %s of %s deployment%s %s %s", sdla_text_at(result, "inputs.model"),
                           sdla_formats_text(arena, result), met ? "the best" : "none",
                           sdla_count_at(arena, result, "tried"), sdla_number_at(result, "tried") == 1 ? "" : "s",
                           met ? "is" : "meets the targets; the nearest is",
                           sdla_text_at(winner_of(result), "deployment"));
}

void sdla_put_plan_answer(sdla_invocation *invocation) {
  sdla_arena *arena = invocation->arena;
  const json_t *result = invocation->result.json;
  sdla_tree answer = sdla_tree_object(sdla_report_rows(invocation, "answer"), NULL);
  sdla_tree_text(answer, "verdict", verdict_of(arena, result));
  sdla_tree_text(answer, "cause", sdla_targets_text(arena, result, winner_of(result), "; "));
  sdla_put_words(sdla_tree_list(answer, "words"), sdla_plan_winner_words(arena, result));
  if (json_array_append(sdla_report_rows(invocation, "winner").json, (json_t *)winner_of(result)))
    sdla_arena_exhausted(arena);
}

/* Once the targets are met, a row must be so many times faster than the one before to be shown. */
static void summarise_entries(sdla_text *text, const char *heading, const json_t *list, double least_gain) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena, .right_aligned = 0x3e};
  size_t index;
  const json_t *entry;
  double shown_ratio = INFINITY;
  SDLA_GRID_ROW(&grid, heading, "batch, tokens", "USD/M tokens", "power", "first token", "per token", "");
  json_array_foreach (list, index, entry) {
    double ratio = sdla_number_at(entry, "latency_over_target");
    if (shown_ratio <= 1 && ratio * least_gain > shown_ratio) continue;
    shown_ratio = ratio;
    bool priced = json_is_number(sdla_tree_at(entry, "dollars_per_million_tokens"));
    SDLA_GRID_ROW(&grid, sdla_text_at(entry, "deployment"),
                  sdla_arena_format(arena, "%.0f, %.0f", sdla_number_at(entry, "max_batch"),
                                    sdla_number_at(entry, "max_batch_tokens")),
                  priced ? sdla_arena_format(arena, "%.3g", sdla_number_at(entry, "dollars_per_million_tokens")) : "-",
                  sdla_quantity_at(arena, entry, "provisioned_power_w", SDLA_WATTS),
                  sdla_quantity_at(arena, entry, "ttft_at_percentile_s", SDLA_SECONDS),
                  sdla_quantity_at(arena, entry, "tpot_at_percentile_s", SDLA_SECONDS),
                  json_is_true(sdla_tree_at(entry, "meets_targets")) ? "" : "misses");
  }
  sdla_text_print(text, "\n");
  sdla_grid_print(&grid, text);
}

void sdla_summary_plan(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_text_print(text, "%s\n", verdict_of(arena, result));
  sdla_summary_served(text, result, winner_of(result));
  if (sdla_tree_at(result, "by_chip.1"))
    summarise_entries(text, "best of each chip", sdla_tree_at(result, "by_chip"), 0);
  if (sdla_tree_at(result, "frontier.0")) summarise_entries(text, "frontier", sdla_tree_at(result, "frontier"), 1.1);
  if (sdla_tree_at(result, "nearest"))
    sdla_text_print(text,
                    "\nallow more with --max-chips (now %s) or --max-power, or try a narrower --dtype or other chips\n",
                    sdla_count_at(arena, result, "inputs.max_chips"));
  sdla_text_print(text, "\nto repeat it:\n  sdla %s\n", sdla_words_text(arena, sdla_plan_winner_words(arena, result)));
}

/* clang-format off */
#define ENTRY_COLUMNS \
  {{"deployment", "Deployment"}, {"meets_targets", "Meets the targets"}, {"dollars_per_million_tokens", "A million tokens", "USD"}, \
   {"provisioned_power_w", "Power", "W"}, {"ttft_at_percentile_s", "First token", "s"}, \
   {"tpot_at_percentile_s", "Per token", "s"}, {"max_batch", "Batch"}, {"max_batch_tokens", "Step's tokens"}}

const sdla_report_view sdla_plan_views[] = {
  {SDLA_VIEW_VERDICT, "Plan", "answer", {{"verdict"}, {"cause"}, {"words", "To repeat it"}}},
  {SDLA_VIEW_FIGURES, "Service", "winner",
   {{"dollars_per_million_tokens", "A million tokens", "USD"}, {"dollars_per_hour", "An hour", "USD"}, {"chips", "Chips"},
    {"provisioned_power_w", "Power", "W"}, {"tokens_per_s", "Output", "tokens/s"}, {"within_targets_share", "Within the targets", "share"}},
   .note = "Tokens are those of the answers. Power is provisioned, with hosts and switches."},
  {SDLA_VIEW_POINTS, "Latency against cost", "frontier",
   {{"dollars_per_million_tokens", "A million tokens", "USD", true}, {"latency_over_target", "Latency over target", NULL, true}},
   .note = "The worse of the two latencies, over its target. Deployments on or under the dashed line meet both.",
   .series = "chip", .name = "deployment", .guide = 1},
  {SDLA_VIEW_TABLE, "Best of each chip", "by_chip", ENTRY_COLUMNS},
  {SDLA_VIEW_TABLE, "Frontier", "frontier", ENTRY_COLUMNS,
   .note = "No deployment that was tried is both cheaper and faster than one of these."},
  SDLA_POOL_VIEWS("winner.0."),
  {0},
};
/* clang-format on */
