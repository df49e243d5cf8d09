/* A replay in the result tree, and as text. */
#pragma once

#include "command/serving_options.h"

/* The keys that `serving` has, and each entry of a plan. */
void sdla_put_served(sdla_tree object, const sdla_service *service, const sdla_served *served,
                     const sdla_prices *prices);
/* Simulates the sampled steps as they are, for `steps` and for what bounds each pool. The recorder may be NULL. */
sdla_status sdla_put_audit(sdla_invocation *invocation, sdla_tree entry, sdla_recorder *recorder,
                           const sdla_service *service, const sdla_served *served, sdla_error *error);
/* Adds the warnings that a replay calls for, the model's among them. */
void sdla_warn_of_served(sdla_invocation *invocation, sdla_model *model, const sdla_served *served,
                         const json_t *entry);

/* As "8 x maia200 (tp 4, dp 2)", for each pool. */
const char *sdla_pools_text(sdla_arena *arena, const json_t *entry);
/* As "p90 first token: 231 ms, within the target of 500 ms", for each target that the result's inputs have. */
const char *sdla_targets_text(sdla_arena *arena, const json_t *result, const json_t *entry, const char *between);
/* Appends the figures and the table of latencies. */
void sdla_summary_served(sdla_text *text, const json_t *result, const json_t *entry);

/* The last views of a report, of the entry whose path and a dot are `entry`. */
/* clang-format off */
#define SDLA_POOL_VIEWS(entry) \
  {SDLA_VIEW_TABLE, "Prices", entry "prices", {{"key", "Price"}, {"value", "Value"}, {"unit", "Unit"}, {"basis", "Basis"}}, \
   .note = "Every cost rests on these; --price changes them."}, \
  {SDLA_VIEW_TABLE, "Pools", entry "pools", \
   {{"role", "Role"}, {"chip", "Chip"}, {"chips", "Chips"}, {"tp", "tp"}, {"pp", "pp"}, {"dp", "dp"}, {"ep", "ep"}, \
    {"busy_share", "Busy", "share"}, {"mean_batch", "Mean batch"}, {"peak_cache_share", "Fullest cache", "share"}, {"bound", "Bound by"}}, \
   .note = "The cards after this explain a few of their steps, drawn at random."}
/* clang-format on */
