#include "command/option.h"

#include <string.h>

static sdla_status check_range(const sdla_option *option, const char *text, double number, sdla_error *error) {
  const char *symbol = sdla_unit_symbols[option->unit];
  if (number < option->minimum)
    return SDLA_REFUSE(error, "'%s' is too small: the least is %.15g%s", text, option->minimum, symbol);
  if (option->maximum != 0 && number > option->maximum)
    return SDLA_REFUSE(error, "'%s' is too large: the most is %.15g%s", text, option->maximum, symbol);
  return SDLA_OK;
}

static sdla_status parse_count(const sdla_option *option, const char *text, int64_t *out, sdla_error *error) {
  SDLA_TRY(sdla_count_parse(text, out, error));
  return check_range(option, text, (double)*out, error);
}

/* Brackets and spaces are allowed, so that a list can be pasted from JSON or Python. */
static sdla_status parse_counts(sdla_arena *arena, const char *text, sdla_option_value *value, sdla_error *error) {
  static const char between[] = ",[] \t\r\n";
  value->counts.count = 0;
  for (const char *at = text; *(at += strspn(at, between)); at += strcspn(at, between)) {
    const char *word = sdla_arena_format(arena, "%.*s", (int)strcspn(at, between), at);
    SDLA_TRY(parse_count(value->option, word, SDLA_PUSH(arena, value->counts), error));
  }
  return value->counts.count ? SDLA_OK : SDLA_REFUSE(error, "expected whole numbers between commas, as 1,2,3");
}

static sdla_status parse_choice(sdla_arena *arena, const char *choices, const char *text, sdla_option_value *value,
                                sdla_error *error) {
  value->integer = 0;
  for (const char *at = choices; *at; value->integer++) {
    size_t length = strcspn(at, "|");
    value->text = sdla_arena_format(arena, "%.*s", (int)length, at);
    if (strcasecmp(text, value->text) == 0) return SDLA_OK;
    at += length + (at[length] == '|');
  }
  return SDLA_REFUSE(error, "'%s' is not one of %s", text, choices);
}

static sdla_status parse_format(const char *text, sdla_option_value *value, sdla_error *error) {
  sdla_format format;
  if (strcmp(text, "auto") == 0 && !value->option->required) {
    /* As in vLLM, it stands for leaving the flag out. */
    value->given = false;
    text = value->text = value->option->fallback;
    if (!text) return SDLA_OK;
  }
  if (strchr(text, ','))
    return SDLA_REFUSE(error,
                       "this command takes one format; for several, run it as `sdla sweep --vary %s=%s -- COMMAND ...`",
                       value->option->name, text);
  SDLA_TRY(sdla_format_parse(text, &format, error));
  if (format == SDLA_INT32) return SDLA_REFUSE(error, "int32 is for indices only; choose another format, as bf16");
  value->integer = format;
  value->text = sdla_formats[format].name;
  return SDLA_OK;
}

static sdla_status parse_quantity(const char *text, sdla_option_value *value, sdla_error *error) {
  sdla_quantity quantity;
  SDLA_TRY(sdla_quantity_parse(text, value->option->unit, false, &quantity, error));
  value->real = quantity.value;
  return check_range(value->option, text, quantity.value, error);
}

sdla_status sdla_option_parse(sdla_arena *arena, const char *text, sdla_option_value *value, sdla_error *error) {
  value->text = text;
  if (value->option->repeatable) *SDLA_PUSH(arena, value->texts) = text;
  switch (value->option->kind) {
  case SDLA_OPTION_SWITCH: return parse_choice(arena, "false|true", text, value, error);
  case SDLA_OPTION_CHOICE: return parse_choice(arena, value->option->value_name, text, value, error);
  case SDLA_OPTION_COUNT: return parse_count(value->option, text, &value->integer, error);
  case SDLA_OPTION_COUNTS: return parse_counts(arena, text, value, error);
  case SDLA_OPTION_QUANTITY: return parse_quantity(text, value, error);
  case SDLA_OPTION_FORMAT: return parse_format(text, value, error);
  case SDLA_OPTION_TEXTS: *SDLA_PUSH(arena, value->texts) = text; break;
  case SDLA_OPTION_TEXT: break;
  }
  return SDLA_OK;
}

const char *sdla_option_key(sdla_arena *arena, const sdla_option *option) {
  char *key = sdla_arena_format(arena, "%s", option->name);
  for (char *dash = key; (dash = strchr(dash, '-'));) *dash = '_';
  return key;
}

static void record_list(const sdla_option_value *value, sdla_tree list) {
  if (value->counts.count && value->texts.count <= 1) {
    SDLA_EACH (count, value->counts) sdla_tree_integer(list, NULL, *count);
  } else {
    SDLA_EACH (text, value->texts) sdla_tree_text(list, NULL, *text);
  }
}

void sdla_option_record(const sdla_option_value *value, sdla_tree inputs) {
  static const char *const suffixes[SDLA_UNIT_COUNT] = {
      [SDLA_BYTES] = "_bytes", [SDLA_BYTES_PER_S] = "_bytes_per_s", [SDLA_SECONDS] = "_s", [SDLA_HERTZ] = "_hz",
      [SDLA_WATTS] = "_w",     [SDLA_DOLLARS] = "_dollars"};
  const sdla_option *option = value->option;
  const char *suffix = suffixes[option->unit];
  const char *key =
      sdla_arena_format(inputs.arena, "%s%s", sdla_option_key(inputs.arena, option), suffix ? suffix : "");
  if (option->kind == SDLA_OPTION_SWITCH)
    sdla_tree_boolean(inputs, key, value->integer);
  else if (option->kind == SDLA_OPTION_TEXTS || value->counts.count || value->texts.count > 1)
    record_list(value, sdla_tree_list(inputs, key));
  else if (value->text && option->kind == SDLA_OPTION_COUNT)
    sdla_tree_integer(inputs, key, value->integer);
  else if (value->text && option->kind == SDLA_OPTION_QUANTITY)
    sdla_tree_real(inputs, key, value->real);
  else
    sdla_tree_text(inputs, key, value->text);
}

bool sdla_option_is_among(const sdla_option *option, const sdla_option *group) {
  while (group->name && group != option) group++;
  return group == option;
}
