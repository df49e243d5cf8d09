/* Parses files of claims. */
#include "command/claim_file.h"

#include <string.h>

enum { FORMAT_VERSION = 1 };

void sdla_word_list_add(sdla_arena *arena, const char *text, sdla_word_list *words) {
  static const char spaces[] = " \t\r\n";
  for (const char *at = text; *(at += strspn(at, spaces)); at += strcspn(at, spaces)) {
    const char *word = sdla_arena_format(arena, "%.*s", (int)strcspn(at, spaces), at);
    *SDLA_PUSH(arena, *words) = word;
  }
}

/* Without a fallback the key is required. */
static sdla_status read_text(const sdla_yaml *mapping, const char *key, const char *fallback, const char **out,
                             sdla_error *error) {
  const sdla_yaml *node = sdla_yaml_find(mapping, key);
  *out = node ? node->text : fallback;
  if (!*out) return SDLA_REFUSE(error, "%s: '%s' is missing", mapping->place, key);
  return !node || *node->text ? SDLA_OK : SDLA_REFUSE(error, "%s: %s must be text", node->place, key);
}

/* Gives an empty list for a key that is absent and not required. */
static sdla_status read_list(const sdla_yaml *mapping, const char *key, bool required, const sdla_yaml **out,
                             sdla_error *error) {
  static const sdla_yaml empty = {.kind = SDLA_YAML_SEQUENCE};
  const sdla_yaml *node = sdla_yaml_find(mapping, key);
  *out = node ? node : &empty;
  if (!node) return required ? SDLA_REFUSE(error, "%s: '%s' is missing", mapping->place, key) : SDLA_OK;
  if (node->kind == SDLA_YAML_SEQUENCE && node->entries.count) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: %s must be a list of one entry or more", node->place, key);
}

/* The first of the choices is the default, unless the key is required. */
static sdla_status read_choice(const sdla_yaml *mapping, const char *key, bool required, const char *const choices[3],
                               int *out, sdla_error *error) {
  const char *text;
  SDLA_TRY(read_text(mapping, key, required ? NULL : choices[0], &text, error));
  for (*out = 0; *out < 3 && choices[*out]; ++*out)
    if (strcasecmp(text, choices[*out]) == 0) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: %s is '%s', and not one of %s, %s%s%s", sdla_yaml_find(mapping, key)->place, key, text,
                     choices[0], choices[1], choices[2] ? ", " : "", choices[2] ? choices[2] : "");
}

static sdla_status read_formula(sdla_arena *arena, const char *place, const char *text, sdla_formula *out,
                                sdla_error *error) {
  *out = (sdla_formula){.place = place};
  sdla_word_list_add(arena, text, &out->words);
  bool alternates = out->words.count % 2 == 1;
  for (int i = 1; i < out->words.count; i += 2)
    alternates &= strcmp(out->words.items[i], "*") == 0 || strcmp(out->words.items[i], "/") == 0;
  if (alternates) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: '%s' is not numbers and keys joined by * and / with spaces, as `flop / time_s`", place,
                     text);
}

static sdla_status read_condition(sdla_arena *arena, const sdla_yaml *node, sdla_claim_condition *out,
                                  sdla_error *error) {
  const char *sign = node->text + strcspn(node->text, "<>");
  if (!*sign || sign[1] != '=')
    return SDLA_REFUSE(error, "%s: a condition compares with <= or >=, as `flop >= 1e12`", node->place);
  const char *left = sdla_arena_format(arena, "%.*s", (int)(sign - node->text), node->text);
  SDLA_TRY(read_formula(arena, node->place, left, *sign == '<' ? &out->lesser : &out->greater, error));
  return read_formula(arena, node->place, sign + 2, *sign == '<' ? &out->greater : &out->lesser, error);
}

static sdla_status read_published(sdla_arena *arena, const sdla_yaml *node, sdla_claim *claim, sdla_error *error) {
  static const char *const truths[] = {"false", "true", NULL};
  const char *text;
  int at_least;
  SDLA_TRY(read_text(node, "published", NULL, &text, error));
  const sdla_yaml *published = sdla_yaml_find(node, "published");
  SDLA_TRY(sdla_yaml_number(arena, published, "published", &claim->published, error));
  if (claim->published <= 0) return SDLA_REFUSE(error, "%s: published must be above 0", published->place);
  SDLA_TRY(read_choice(node, "at_least", false, truths, &at_least, error));
  claim->at_least = at_least;
  return read_text(node, "unit", "", &claim->unit, error);
}

static sdla_status read_claim(sdla_arena *arena, const sdla_yaml *node, sdla_claim *claim, sdla_error *error) {
  static const char *const keys[] = {"name",  "published", "at_least", "unit", "role",
                                     "value", "where",     "take",     "note", NULL};
  static const char *const roles[] = {"fitted", "predicted", "unresolved"};
  static const char *const takes[] = {"highest", "lowest", "first_reaching"};
  const char *value;
  const sdla_yaml *conditions;
  int role, take;
  SDLA_TRY(sdla_yaml_check_keys(arena, node, keys, error));
  SDLA_TRY(read_text(node, "name", NULL, &claim->name, error));
  SDLA_TRY(read_text(node, "note", "", &claim->note, error));
  SDLA_TRY(read_published(arena, node, claim, error));
  SDLA_TRY(read_choice(node, "role", true, roles, &role, error));
  SDLA_TRY(read_choice(node, "take", false, takes, &take, error));
  SDLA_TRY(read_text(node, "value", NULL, &value, error));
  SDLA_TRY(read_formula(arena, sdla_yaml_find(node, "value")->place, value, &claim->value, error));
  SDLA_TRY(read_list(node, "where", false, &conditions, error));
  SDLA_EACH (entry, conditions->entries)
    SDLA_TRY(read_condition(arena, entry->value, SDLA_PUSH(arena, claim->conditions), error));
  claim->place = node->place;
  claim->role = roles[role];
  claim->take = (sdla_claim_take)take;
  return SDLA_OK;
}

static sdla_status read_runs(sdla_arena *arena, const sdla_yaml *node, sdla_experiment *out, sdla_error *error) {
  const sdla_yaml *over = sdla_yaml_find(node, "over");
  out->over_model_gemms = over && strcmp(over->text, "model_gemms") == 0;
  if (out->over_model_gemms) return SDLA_OK;
  if (!over) *SDLA_PUSH(arena, out->over) = "";
  SDLA_TRY(read_list(node, "over", false, &over, error));
  SDLA_EACH (entry, over->entries) {
    if (entry->value->kind != SDLA_YAML_SCALAR)
      return SDLA_REFUSE(error, "%s: expected the flags of one run, as `--batch 8`", entry->value->place);
    *SDLA_PUSH(arena, out->over) = entry->value->text;
  }
  return SDLA_OK;
}

static sdla_status read_experiment(sdla_arena *arena, const sdla_yaml *node, sdla_experiment *out, sdla_error *error) {
  static const char *const keys[] = {"chip", "command", "baseline", "over", "claims", NULL};
  const sdla_yaml *claims;
  SDLA_TRY(sdla_yaml_check_keys(arena, node, keys, error));
  out->place = node->place;
  SDLA_TRY(read_text(node, "chip", NULL, &out->chip, error));
  SDLA_TRY(read_text(node, "command", NULL, &out->command, error));
  if (sdla_yaml_find(node, "baseline")) SDLA_TRY(read_text(node, "baseline", NULL, &out->baseline, error));
  SDLA_TRY(read_runs(arena, node, out, error));
  SDLA_TRY(read_list(node, "claims", true, &claims, error));
  SDLA_EACH (entry, claims->entries) SDLA_TRY(read_claim(arena, entry->value, SDLA_PUSH(arena, out->claims), error));
  return SDLA_OK;
}

sdla_status sdla_claim_file_parse(sdla_arena *arena, const char *name, sdla_bytes text, sdla_experiments *experiments,
                                  sdla_error *error) {
  static const char *const keys[] = {"experiments", "format_version", NULL};
  const sdla_yaml *root, *list;
  SDLA_TRY(sdla_yaml_parse(arena, name, text, &root, error));
  SDLA_TRY(sdla_yaml_check_version(root, FORMAT_VERSION, error));
  SDLA_TRY(sdla_yaml_check_keys(arena, root, keys, error));
  SDLA_TRY(read_list(root, "experiments", true, &list, error));
  SDLA_EACH (entry, list->entries)
    SDLA_TRY(read_experiment(arena, entry->value, SDLA_PUSH(arena, *experiments), error));
  return SDLA_OK;
}
