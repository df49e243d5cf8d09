/* A plan for people: as text, and as the views of its report. */
#pragma once

#include "command/words.h"

/* The command line, without "sdla", that replays a result's winner or nearest miss. */
sdla_word_list sdla_plan_winner_words(sdla_arena *arena, const json_t *result);
/* Adds the rows that only the views read. */
void sdla_put_plan_answer(sdla_invocation *invocation);

void sdla_summary_plan(sdla_text *text, const json_t *result);
extern const sdla_report_view sdla_plan_views[];
