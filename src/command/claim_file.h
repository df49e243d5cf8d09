/* Files of published figures. An experiment is a command, run once or over a list, and its claims read the results. */
#pragma once

#include "command/words.h"
#include "machine/yaml.h"

typedef enum { SDLA_TAKE_HIGHEST, SDLA_TAKE_LOWEST, SDLA_TAKE_FIRST_REACHING } sdla_claim_take;

/* Numbers, and paths into a result, joined by * and /. */
typedef struct {
  const char *place;
  sdla_word_list words;
} sdla_formula;

typedef struct {
  sdla_formula lesser, greater;
} sdla_claim_condition;

typedef struct {
  const char *place, *name, *unit, *role, *note;
  double published;
  bool at_least; /* the source gives a floor, so a higher value is no error */
  sdla_formula value;
  SDLA_LIST(sdla_claim_condition) conditions; /* that a run must meet to count */
  sdla_claim_take take;
} sdla_claim;

typedef struct {
  const char *place, *chip, *command;
  const char *baseline; /* a command whose result the formulas see as `baseline`, or NULL */
  sdla_word_list over;  /* the words that each run adds */
  bool over_model_gemms;
  SDLA_LIST(sdla_claim) claims;
} sdla_experiment;

typedef SDLA_LIST(sdla_experiment) sdla_experiments;

/* Appends the file's experiments. */
sdla_status sdla_claim_file_parse(sdla_arena *arena, const char *name, sdla_bytes text, sdla_experiments *experiments,
                                  sdla_error *error);

/* Appends the words between the spaces. */
void sdla_word_list_add(sdla_arena *arena, const char *text, sdla_word_list *words);

/* Gives NaN for a run that misses one of the claim's conditions. */
sdla_status sdla_claim_read(const sdla_claim *claim, const json_t *result, double *out, sdla_error *error);
