#include "base/units.h"

#include "base/integer.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const sdla_unit_symbols[SDLA_UNIT_COUNT] = {"",  "B",   "B/s",  "B/cycle", "s", "cycles", "Hz",
                                                        "W", "USD", "flop", "flop/s",  "J", "J/B"};

static const char *const examples[SDLA_UNIT_COUNT] = {
    [SDLA_UNITLESS] = "a number",
    [SDLA_BYTES] = "a size, as 64MiB or 216GB",
    [SDLA_BYTES_PER_S] = "a bandwidth, as 7TB/s or 400Gb/s",
    [SDLA_BYTES_PER_CYCLE] = "a width, as 512B/cycle",
    [SDLA_SECONDS] = "a time, as 30ms or 350ns",
    [SDLA_CYCLES] = "a time, as 4cycles",
    [SDLA_HERTZ] = "a frequency, as 2GHz",
    [SDLA_WATTS] = "a power, as 750W",
    [SDLA_DOLLARS] = "a price, as 15000USD",
    [SDLA_FLOP] = "an amount of work, as 58Gflop",
    [SDLA_FLOP_PER_S] = "a rate, as 989Tflop/s",
    [SDLA_JOULES] = "an energy, as 0.4pJ",
    [SDLA_JOULES_PER_BYTE] = "an energy of moving data, as 4pJ/bit or 32pJ/B",
};

enum { LARGE = 1, BINARY = 2, SMALL = 4, TINY = 8, LONGEST_NUMBER = 64, LARGEST_EXPONENT = 9999, EXACT_DIGITS = 18 };

typedef struct {
  const char *symbol;
  int kind, tens, twos;
} prefix;

/* In rising order. Where two mean the same, the one that we write comes last. */
static const prefix prefixes[] = {
    {"f", TINY, -15, 0},      {"p", SMALL, -12, 0}, {"n", SMALL, -9, 0},   {"\u00b5", SMALL, -6, 0},
    {"\u03bc", SMALL, -6, 0}, {"u", SMALL, -6, 0},  {"m", SMALL, -3, 0},   {"", LARGE | SMALL, 0, 0},
    {"K", LARGE, 3, 0},       {"k", LARGE, 3, 0},   {"Ki", BINARY, 0, 10}, {"M", LARGE, 6, 0},
    {"Mi", BINARY, 0, 20},    {"G", LARGE, 9, 0},   {"Gi", BINARY, 0, 30}, {"T", LARGE, 12, 0},
    {"Ti", BINARY, 0, 40},    {"P", LARGE, 15, 0},  {"Pi", BINARY, 0, 50}, {"E", LARGE, 18, 0},
};
static const prefix no_prefix = {"", 0, 0, 0};

typedef struct {
  const char *symbol;
  sdla_unit unit;
  int prefix_kinds;
  double factor;
} spelling;

static const spelling spellings[] = {
    {"B", SDLA_BYTES, LARGE | BINARY, 1},
    {"bytes", SDLA_BYTES, 0, 1},
    {"B/s", SDLA_BYTES_PER_S, LARGE | BINARY, 1},
    {"b/s", SDLA_BYTES_PER_S, LARGE | BINARY, 0.125},
    {"bit/s", SDLA_BYTES_PER_S, LARGE | BINARY, 0.125},
    {"bps", SDLA_BYTES_PER_S, LARGE | BINARY, 0.125},
    {"Bps", SDLA_BYTES_PER_S, LARGE | BINARY, 1},
    {"B/cycle", SDLA_BYTES_PER_CYCLE, LARGE | BINARY, 1},
    {"b/cycle", SDLA_BYTES_PER_CYCLE, LARGE | BINARY, 0.125},
    {"s", SDLA_SECONDS, SMALL, 1},
    {"sec", SDLA_SECONDS, SMALL, 1},
    {"min", SDLA_SECONDS, 0, 60},
    {"h", SDLA_SECONDS, 0, 3600},
    {"cycles", SDLA_CYCLES, 0, 1},
    {"cycle", SDLA_CYCLES, 0, 1},
    {"Hz", SDLA_HERTZ, LARGE, 1},
    {"W", SDLA_WATTS, LARGE | SMALL, 1},
    {"USD", SDLA_DOLLARS, 0, 1},
    {"flop", SDLA_FLOP, LARGE, 1},
    {"flop/s", SDLA_FLOP_PER_S, LARGE, 1},
    {"J", SDLA_JOULES, LARGE | SMALL | TINY, 1},
    {"J/B", SDLA_JOULES_PER_BYTE, SMALL | TINY, 1},
    {"J/b", SDLA_JOULES_PER_BYTE, SMALL | TINY, 8},
    {"J/bit", SDLA_JOULES_PER_BYTE, SMALL | TINY, 8},
};

/* A number as it was typed. A prefix joins its exponent, so that 2.15GHz rounds once, as 2.15e9 does. */
typedef struct {
  char digits[LONGEST_NUMBER + 1], suffix[LONGEST_NUMBER + 1];
  long exponent;
} number;

static const char *skip_spaces(const char *at) {
  for (;;) {
    if (*at == ' ' || *at == '\t')
      at++;
    else if (strncmp(at, "\u00a0", 2) == 0)
      at += 2;
    else if (strncmp(at, "\u202f", 3) == 0)
      at += 3;
    else
      return at;
  }
}

static bool scan_number(const char *text, number *out) {
  *out = (number){0};
  const char *at = skip_spaces(text);
  if (strlen(at) > LONGEST_NUMBER) return false;
  int length = 0, digits = 0, points = 0;
  if (*at == '-' || *at == '+') out->digits[length++] = *at++;
  for (; isdigit((unsigned char)*at) || *at == '.' || (*at == '_' && digits); at++) {
    if (*at != '_') out->digits[length++] = *at;
    points += *at == '.';
    digits += *at != '.';
  }
  if (tolower((unsigned char)*at) == 'e' && isdigit((unsigned char)at[1 + (at[1] == '-' || at[1] == '+')])) {
    char *end;
    out->exponent = sdla_clamp(strtol(at + 1, &end, 10), -LARGEST_EXPONENT, LARGEST_EXPONENT);
    at = end;
  }
  for (length = 0; *(at = skip_spaces(at)); at++) out->suffix[length++] = *at;
  return digits && points <= 1;
}

static double value_with(const number *typed, const prefix *scale) {
  char text[2 * LONGEST_NUMBER];
  snprintf(text, sizeof text, "%se%ld", typed->digits, typed->exponent + scale->tens);
  return ldexp(strtod(text, NULL), scale->twos);
}

/* The prefix for which `suffix` is that prefix and then `symbol`, or NULL. */
static const prefix *prefix_before(const char *suffix, const char *symbol, int kinds) {
  if (strcmp(suffix, symbol) == 0) return &no_prefix;
  for (const prefix *scale = prefixes; scale < prefixes + SDLA_COUNT(prefixes); scale++) {
    size_t length = strlen(scale->symbol);
    if ((scale->kind & kinds) && strncmp(suffix, scale->symbol, length) == 0 && strcmp(suffix + length, symbol) == 0)
      return scale;
  }
  return NULL;
}

static bool takes_binary_prefixes(sdla_unit unit) { return unit <= SDLA_BYTES_PER_CYCLE; }

static sdla_status refuse_ambiguous(const char *text, const number *typed, const prefix *scale, sdla_unit unit,
                                    sdla_error *error) {
  const prefix binary = {"", BINARY, 0, scale->tens / 3 * 10};
  const char *symbol = sdla_unit_symbols[unit];
  char letter = (char)toupper((unsigned char)scale->symbol[0]);
  double plain = value_with(typed, &no_prefix);
  if (unit == SDLA_UNITLESS)
    return SDLA_REFUSE(error, "'%s' is ambiguous: write %.15g, or %.15g%ci for %.15g", text, value_with(typed, scale),
                       plain, letter, value_with(typed, &binary));
  return SDLA_REFUSE(error, "'%s' is ambiguous: write %.15g%c%s for %.15g, or %.15g%ci%s for %.15g", text, plain,
                     letter == 'K' ? 'k' : letter, symbol, value_with(typed, scale), plain, letter, symbol,
                     value_with(typed, &binary));
}

static sdla_unit clocked_twin(sdla_unit unit) {
  if (unit == SDLA_SECONDS) return SDLA_CYCLES;
  return unit == SDLA_BYTES_PER_S ? SDLA_BYTES_PER_CYCLE : unit;
}

static bool read_unit(const number *typed, sdla_unit unit, sdla_unit twin, sdla_quantity *out) {
  static const prefix percent = {"%", 0, -2, 0};
  const prefix *scale = prefix_before(typed->suffix, "", unit <= SDLA_BYTES ? BINARY : 0);
  if (unit == SDLA_UNITLESS && strcmp(typed->suffix, percent.symbol) == 0) scale = &percent;
  if (scale) *out = (sdla_quantity){value_with(typed, scale), unit};
  for (const spelling *known = spellings; !scale && known < spellings + SDLA_COUNT(spellings); known++) {
    if (known->unit != unit && known->unit != twin) continue;
    scale = prefix_before(typed->suffix, known->symbol, known->prefix_kinds);
    if (scale) *out = (sdla_quantity){value_with(typed, scale) * known->factor, known->unit};
  }
  return scale != NULL;
}

/* "ghz" and "TFLOP/s" can mean one thing only. "gb/s" and "mw" can mean two, and "Gb" is no size in bytes. */
static bool read_unit_in_any_case(const number *typed, sdla_unit unit, sdla_unit twin, sdla_quantity *out) {
  size_t typed_length = strlen(typed->suffix);
  if (typed_length && isupper((unsigned char)*typed->suffix) && typed->suffix[typed_length - 1] == 'b') return false;
  bool found = false;
  for (const spelling *known = spellings; known < spellings + SDLA_COUNT(spellings); known++)
    for (const prefix *scale = prefixes; scale < prefixes + SDLA_COUNT(prefixes); scale++) {
      size_t length = strlen(scale->symbol);
      if ((known->unit != unit && known->unit != twin) || (length && !(scale->kind & known->prefix_kinds))) continue;
      if (strncasecmp(typed->suffix, scale->symbol, length) != 0 ||
          strcasecmp(typed->suffix + length, known->symbol) != 0)
        continue;
      double value = value_with(typed, scale) * known->factor;
      if (found && value != out->value) return false;
      *out = (sdla_quantity){value, known->unit};
      found = true;
    }
  return found;
}

sdla_status sdla_quantity_parse(const char *text, sdla_unit unit, bool clocked, sdla_quantity *out, sdla_error *error) {
  number typed;
  sdla_unit twin = clocked ? clocked_twin(unit) : unit;
  bool scanned = scan_number(text + (unit == SDLA_DOLLARS && *text == '$'), &typed);
  if (scanned && (read_unit(&typed, unit, twin, out) || read_unit_in_any_case(&typed, unit, twin, out)))
    return isfinite(out->value) ? SDLA_OK : SDLA_REFUSE(error, "'%s' is too large", text);
  const prefix *bare = scanned && takes_binary_prefixes(unit) ? prefix_before(typed.suffix, "", LARGE) : NULL;
  if (bare) return refuse_ambiguous(text, &typed, bare, unit, error);
  return SDLA_REFUSE(error, "'%.80s' is not %s%s%s%s", text, examples[unit], twin == unit ? "" : ", or ",
                     twin == unit ? "" : examples[twin],
                     strchr(text, ',') ? " (write a decimal point, and no separator between thousands)" : "");
}

/* Most cells of a long table are such. */
static bool read_digits(const char *text, int64_t *out) {
  const char *at = text;
  for (*out = 0; *at >= '0' && *at <= '9' && at < text + EXACT_DIGITS; at++) *out = *out * 10 + (*at - '0');
  return at > text && !*at;
}

double sdla_plain_number(const char *text) {
  int64_t whole;
  if (read_digits(text, &whole)) return (double)whole;
  number typed;
  return scan_number(text, &typed) && !*typed.suffix ? value_with(&typed, &no_prefix) : NAN;
}

sdla_status sdla_count_parse(const char *text, int64_t *out, sdla_error *error) {
  if (read_digits(text, out)) return SDLA_OK;
  sdla_quantity quantity;
  number typed;
  SDLA_TRY(sdla_quantity_parse(text, SDLA_UNITLESS, false, &quantity, error));
  if (quantity.value != floor(quantity.value)) return SDLA_REFUSE(error, "'%s' is not a whole number", text);
  errno = 0;
  if (scan_number(text, &typed) && !*typed.suffix && !typed.exponent)
    *out = strtoll(typed.digits, NULL, 10); /* a double would lose the last digits */
  else if (fabs(quantity.value) < 0x1p63)
    *out = (int64_t)quantity.value;
  else
    errno = ERANGE;
  return errno == ERANGE ? SDLA_REFUSE(error, "'%s' is too large for 64 bits", text) : SDLA_OK;
}

static double size_of(const prefix *scale) { return ldexp(pow(10, scale->tens), scale->twos); }

/* The largest prefix that leaves at least 1. A binary one is for sizes of a whole number of them only. */
static const prefix *prefix_for(sdla_quantity quantity, int allowed_kinds) {
  int kinds = 0;
  for (const spelling *known = spellings; known < spellings + SDLA_COUNT(spellings); known++)
    if (strcmp(known->symbol, sdla_unit_symbols[quantity.unit]) == 0)
      kinds = known->prefix_kinds & (allowed_kinds | TINY);
  const prefix *best = &no_prefix;
  double magnitude = fabs(quantity.value);
  for (const prefix *scale = prefixes; scale < prefixes + SDLA_COUNT(prefixes); scale++) {
    bool round = scale->kind != BINARY || (fmod(magnitude, size_of(scale)) == 0 && fmod(magnitude, 1000) != 0);
    if ((scale->kind & kinds) && round && magnitude >= 0.99995 * size_of(scale)) best = scale;
  }
  return best;
}

static const char *print_with(sdla_arena *arena, sdla_quantity quantity, const prefix *scale, int digits) {
  const char *symbol = quantity.unit == SDLA_CYCLES && quantity.value == 1 ? "cycle" : sdla_unit_symbols[quantity.unit];
  double scaled = quantity.value / size_of(scale);
  if (fabs(scaled) >= 1e4 && fabs(scaled) < 1e15)
    digits = (int)sdla_max(digits, (int64_t)log10(fabs(scaled) + 0.5) + 1);
  return sdla_arena_format(arena, "%.*g%s%s%s", digits, scaled, *symbol ? " " : "", scale->symbol, symbol);
}

const char *sdla_quantity_format(sdla_arena *arena, sdla_quantity quantity) {
  return print_with(arena, quantity, prefix_for(quantity, LARGE | SMALL | BINARY), 4);
}

const char *sdla_quantity_format_decimal(sdla_arena *arena, sdla_quantity quantity) {
  return print_with(arena, quantity, prefix_for(quantity, LARGE | SMALL), 4);
}

const char *sdla_quantity_spell(sdla_arena *arena, sdla_quantity quantity) {
  const char *text = print_with(arena, quantity, prefix_for(quantity, LARGE | SMALL | BINARY), 15);
  sdla_quantity read;
  sdla_error ignored;
  if (sdla_quantity_parse(text, quantity.unit, false, &read, &ignored) == SDLA_OK && read.value == quantity.value)
    return text;
  return print_with(arena, quantity, &no_prefix, 17);
}
