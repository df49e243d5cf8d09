/* A workload on one kind of chip. Each attempt is the `estimate` command, so its figures are what a user gets by
 * asking. */
#pragma once

#include "command/survey.h"
#include "command/words.h"
#include "study/serving/bill.h"
#include "study/standing.h"

typedef struct {
  const char *name; /* as --chip takes it */
  const sdla_chip *chip;
  const sdla_prices *prices;
} sdla_entrant;

typedef struct {
  sdla_word_list words; /* of `estimate`, but for the chip */
  sdla_survey survey;
  json_t *resolved; /* what the survey adds to a result's `inputs` */
  bool has_split;   /* the words say how many chips to take */
} sdla_match_work;

typedef struct {
  const sdla_entrant *entrant;
  const json_t *result;  /* of `estimate`; NULL where the work cannot run */
  const char *obstacle;  /* then why not; else what keeps it off one chip, or NULL */
  sdla_word_list chosen; /* the words that were added to the workload's */
} sdla_trial;

/* Surveys the workload that the words name. */
sdla_status sdla_match_work_create(sdla_arena *arena, sdla_word_list words, sdla_match_work *out, sdla_error *error);

/* In the order of --objective's choices. */
enum { SDLA_MATCH_TIME, SDLA_MATCH_ENERGY, SDLA_MATCH_COST, SDLA_MATCH_OBJECTIVES };

typedef struct {
  sdla_trial trial;
  double figures[SDLA_MATCH_OBJECTIVES], key; /* infinite where there is none */
} sdla_place;

typedef struct {
  sdla_invocation *invocation;
  SDLA_LIST(sdla_entrant) entrants;
  sdla_prices prices;
  sdla_place *ranking;
  sdla_standing standing;
} sdla_matching;

/* On the fewest chips that hold the work, and by the fastest split of that many. What the chip refuses is an obstacle,
 * not a failure. */
sdla_status sdla_matching_try(sdla_matching *matching, const sdla_match_work *work, const sdla_entrant *entrant,
                              sdla_trial *out, sdla_error *error);

/* Of one run, as `serving` reckons it. NaN without a result or a price. */
double sdla_trial_dollars(const sdla_trial *trial);
/* Fills an object with the chip's names and its method. */
void sdla_put_entrant(sdla_tree entry, const sdla_entrant *entrant);
/* With those, the size, the figures and the reason. */
void sdla_put_trial(sdla_tree entry, const sdla_trial *trial);
