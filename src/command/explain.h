/* How a command explains itself: --profile, --sensitivity, --trace and --report. A command gets all of them by listing
 * sdla_explain_options, and taking its timing options from sdla_given_timing. */
#pragma once

#include "command/words.h"

extern const sdla_option sdla_explain_options[];
/* --report alone, for a command whose report has only its own views. */
extern const sdla_option sdla_report_options[];

/* A list that the command's views can name, for rows that do not belong in the result. Without
 * --report nobody reads it. */
sdla_tree sdla_report_rows(sdla_invocation *invocation, const char *name);

/* Whether any of those options was given. */
bool sdla_is_to_explain(const sdla_invocation *invocation);

/* Runs the command, between opening the files that its options name and filling them. */
sdla_status sdla_run_explained(sdla_invocation *invocation, sdla_error *error);
/* Adds the result and what the recorder saw to a page, which may hold a `timeline`, and writes it. */
sdla_status sdla_write_report(sdla_invocation *invocation, sdla_tree page, sdla_output *file, sdla_error *error);
/* Appends the tables that those options added, and the names of the files. */
void sdla_summary_explanation(sdla_text *text, const sdla_invocation *invocation);

/* Adds `sensitivity` to the result of a command that has run, by running it again on changed chips. */
sdla_status sdla_put_sensitivity(sdla_invocation *invocation, sdla_error *error);
/* A search that --sensitivity runs again is not to search again. This gives it the result of the command that repeats
 * its winner, on the changed chip. */
sdla_status sdla_repeat_winner(sdla_invocation *invocation, sdla_word_list words, sdla_error *error);
