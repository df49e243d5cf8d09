/* Options as data: one row drives parsing, checking, the help and a result's `inputs`. */
#pragma once

#include "base/units.h"
#include "numeric/format.h"
#include "report/tree.h"

typedef enum {
  SDLA_OPTION_SWITCH,
  SDLA_OPTION_TEXT,
  SDLA_OPTION_TEXTS,    /* repeatable */
  SDLA_OPTION_COUNT,    /* a whole number */
  SDLA_OPTION_COUNTS,   /* whole numbers between commas */
  SDLA_OPTION_QUANTITY, /* a real number, with a unit if the row has one */
  SDLA_OPTION_CHOICE,   /* one of the words of its value_name, as "decode|prefill" */
  SDLA_OPTION_FORMAT,
} sdla_option_kind;

/* A list of options ends with a row without a name. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows give the first fields in order */
typedef struct {
  const char *name; /* without dashes, as "q-len" */
  sdla_option_kind kind;
  const char *value_name; /* for the help, as "FILE.csv" */
  const char *help;
  const char *fallback; /* the default, spelled as a user would */
  const char *alias;    /* with its dashes, as "-o" */
  bool required;
  bool positional; /* a bare word gives it, as well as --name */
  bool repeatable; /* besides the latest value, it keeps each text; `inputs` lists those if there are several */
  bool host_only;  /* it cannot change the result, so `inputs` leaves it out */
  bool writes;     /* it names a file to write, so --sensitivity's runs leave it out */
  sdla_unit unit;
  double minimum, maximum; /* of numbers; a maximum of 0 is none */
} sdla_option;

typedef struct {
  const sdla_option *option;
  bool given;       /* by the user, and not as the default */
  bool repeated;    /* more than once */
  const char *text; /* as typed, or the choice as listed; NULL where there is no value */
  int64_t integer;  /* a count, a switch's 0 or 1, the index of a choice, or an sdla_format */
  double real;
  SDLA_LIST(const char *) texts;
  SDLA_LIST(int64_t) counts;
} sdla_option_value;

/* Borrows the text. The message does not name the option. */
sdla_status sdla_option_parse(sdla_arena *arena, const char *text, sdla_option_value *value, sdla_error *error);
/* The option's name with underscores for dashes, as JSON and tables spell it. */
const char *sdla_option_key(sdla_arena *arena, const sdla_option *option);
/* Adds the value to `inputs`, under that key and its unit's suffix. */
void sdla_option_record(const sdla_option_value *value, sdla_tree inputs);
bool sdla_option_is_among(const sdla_option *option, const sdla_option *group);
