/* What `match` tries besides the ranking: each chip against each width of format, and against each class of workload.
 */
#pragma once

#include "command/match/trial.h"

/* How many trials these take for one chip. */
int64_t sdla_map_trials(bool with_workloads);
/* Adds `formats`. `bare` is the workload's words without any format. */
sdla_status sdla_put_format_map(sdla_matching *self, sdla_word_list bare, sdla_error *error);
/* Adds rows for the report alone. */
sdla_status sdla_put_workload_map(sdla_matching *self, sdla_error *error);
