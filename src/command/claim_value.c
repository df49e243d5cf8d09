/* Reads a claim's value from a command's result. */
#include "command/claim_file.h"

#include <ctype.h>
#include <math.h>

static sdla_status read_term(const char *word, const json_t *result, double *out, sdla_error *error) {
  if (isdigit((unsigned char)*word)) {
    sdla_quantity number;
    SDLA_TRY(sdla_quantity_parse(word, SDLA_UNITLESS, false, &number, error));
    *out = number.value;
    return SDLA_OK;
  }
  const json_t *number = sdla_tree_at(result, word);
  *out = json_number_value(number);
  if (json_is_number(number)) return SDLA_OK;
  return SDLA_REFUSE(error, "the command's result has no number '%s'; its --json shows the keys", word);
}

static sdla_status evaluate(const sdla_formula *formula, const json_t *result, double *out, sdla_error *error) {
  *out = 1;
  for (int i = 0; i < formula->words.count; i += 2) {
    double term;
    SDLA_TRY_IN(read_term(formula->words.items[i], result, &term, error), error, "%s", formula->place);
    *out = i && *formula->words.items[i - 1] == '/' ? *out / term : *out * term;
  }
  return isfinite(*out) ? SDLA_OK : SDLA_REFUSE(error, "%s: the value is not a finite number", formula->place);
}

sdla_status sdla_claim_read(const sdla_claim *claim, const json_t *result, double *out, sdla_error *error) {
  *out = NAN;
  SDLA_EACH (condition, claim->conditions) {
    double lesser, greater;
    SDLA_TRY(evaluate(&condition->lesser, result, &lesser, error));
    SDLA_TRY(evaluate(&condition->greater, result, &greater, error));
    if (lesser > greater) return SDLA_OK;
  }
  return evaluate(&claim->value, result, out, error);
}
