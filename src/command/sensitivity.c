/* --sensitivity: the command runs again with one more --set, so each time is what the user would get by asking. */
#include "command/explain.h"
#include "command/groups.h"
#include "machine/fields.h"
#include "report/profile.h"
#include "study/standing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A field binds if it has this share of a critical path. */
#define BINDING_SHARE 0.01

typedef struct {
  const sdla_field *field;
  double values[2], times_s[2]; /* at half and at double */
  double swing;
} trial;

/* An object's `time_s` or `duration_s`, or else the sum over what it holds, such as phases or rows. */
static double time_within(json_t *node) {
  const json_t *own = json_object_get(node, "time_s");
  if (!own) own = json_object_get(node, "duration_s");
  if (own) return json_number_value(own);
  double sum_s = 0;
  const char *key;
  size_t index;
  json_t *member;
  json_object_foreach (node, key, member)
    if (strcmp(key, "inputs") != 0 && strcmp(key, "profile") != 0) sum_s += time_within(member);
  json_array_foreach (node, index, member) sum_s += time_within(member);
  return sum_s;
}

static double time_of(const sdla_invocation *invocation) {
  const char *path = invocation->command->timed;
  double time_s = time_within((json_t *)sdla_tree_at(invocation->result.json, path ? path : ""));
  return time_s > 0 ? time_s : NAN;
}

static bool binds(const sdla_recorder *recorder, const char *key) {
  SDLA_EACH (section, recorder->sections) {
    const sdla_account *total = &section->total;
    if (strcmp(sdla_cost_bound(&total->cost).field, key) == 0) return true;
    for (int cause = 0; cause < SDLA_PATH_COUNT; cause++)
      if (sdla_path_field(cause) && strcmp(sdla_path_field(cause), key) == 0 &&
          total->path_ps[cause] > BINDING_SHARE * (double)total->cost.time_ps)
        return true;
  }
  return false;
}

static bool is_worth_trying(const sdla_recorder *recorder, const sdla_chip *chip, const sdla_field *field) {
  sdla_unit unit = field->info->unit;
  bool only_prices = unit == SDLA_JOULES || unit == SDLA_JOULES_PER_BYTE || unit == SDLA_WATTS || unit == SDLA_DOLLARS;
  if (strncmp(field->key, "spikes.", strlen("spikes.")) == 0 && !sdla_chip_is_neuromorphic(chip)) return false;
  if (only_prices || field->value == 0 || isinf(field->value)) return false;
  double network_bytes = 0;
  SDLA_EACH (section, recorder->sections) network_bytes += section->total.cost.bytes[SDLA_NETWORK];
  if (network_bytes == 0 && strncmp(field->key, "network.", strlen("network.")) == 0) return false;
  sdla_format format;
  if (sdla_field_format(field, &format)) {
    double multiply_adds = 0;
    SDLA_EACH (section, recorder->sections) multiply_adds += section->total.cost.multiply_adds[format];
    if (multiply_adds == 0) return false;
  }
  return field->basis == SDLA_ASSUMED || field->basis == SDLA_FITTED || binds(recorder, field->key);
}

static double nearest_allowed(const sdla_field *field, double value) {
  if (field->info->flags & SDLA_FIELD_WHOLE) value = ceil(value);
  return fmin(fmax(value, field->info->minimum), field->info->maximum);
}

/* A copy that records nothing, writes no file, and has one more setting. */
static sdla_invocation invocation_with(sdla_arena *arena, const sdla_invocation *original, const char *setting) {
  sdla_invocation again = {
      .arena = arena, .command = original->command, .original = original->result.json, .lent = original->lent};
  sdla_invocation_start_result(&again);
  SDLA_EACH (value, original->values) {
    sdla_option_value *copy = SDLA_PUSH(arena, again.values);
    *copy = value->option->writes ? (sdla_option_value){.option = value->option} : *value;
    if (strcmp(value->option->name, "set") != 0) continue;
    *copy = (sdla_option_value){.option = value->option, .given = true, .text = setting};
    SDLA_EACH (text, value->texts) *SDLA_PUSH(arena, copy->texts) = *text;
    *SDLA_PUSH(arena, copy->texts) = setting;
  }
  return again;
}

/* Gives NaN where the work does not fit the changed chip, or faults on it. */
static sdla_status time_with(const sdla_invocation *invocation, const sdla_field *field, double value,
                             sdla_standing *now, double *out_s, sdla_error *error) {
  sdla_arena *arena = sdla_arena_child(invocation->arena);
  /* In the unit that it was given in, so that cycles still follow the clock. */
  sdla_quantity changed = {field->given.value * (value / field->value), field->given.unit};
  if (field->given.value == field->value) changed.value = value;
  const char *setting = sdla_arena_format(arena, "%s=%s", field->key, sdla_quantity_spell(arena, changed));
  sdla_invocation again = invocation_with(arena, invocation, setting);
  again.progress = sdla_standing_progress(now);
  sdla_status status = invocation->command->run(&again, error);
  *out_s = status == SDLA_OK && !sdla_tree_at(again.result.json, "findings.0") ? time_of(&again) : NAN;
  sdla_arena_destroy(arena);
  return status == SDLA_BAD_INPUT || status == SDLA_DOES_NOT_FIT ? SDLA_OK : status;
}

static int compare_swings(const void *first, const void *second) {
  const trial *a = first, *b = second;
  return a->swing == b->swing ? (int)(a->field - b->field) : (a->swing < b->swing) - (a->swing > b->swing);
}

static void put_trial(sdla_tree entry, const trial *tried, double time_s) {
  sdla_tree_text(entry, "key", tried->field->key);
  sdla_tree_text(entry, "basis", sdla_basis_names[tried->field->basis]);
  sdla_tree_text(entry, "setting", sdla_field_spell(entry.arena, tried->field));
  sdla_tree_real(entry, "value", tried->field->value);
  sdla_tree_real(entry, "half_value", tried->values[0]);
  sdla_tree_real(entry, "double_value", tried->values[1]);
  sdla_tree_real(entry, "time_s", time_s);
  sdla_tree_real(entry, "time_at_half_s", tried->times_s[0]);
  sdla_tree_real(entry, "time_at_double_s", tried->times_s[1]);
}

sdla_status sdla_put_sensitivity(sdla_invocation *invocation, sdla_error *error) {
  const sdla_recorder *recorder = invocation->recorder;
  const sdla_chip *chip = recorder->sections.count ? recorder->sections.items[0].chip : NULL;
  if (!chip) SDLA_TRY(sdla_given_chip(invocation, &chip, error));
  /* A run without values draws its routing, so the unchanged time is found in the same way as the others. */
  const sdla_field *clock = sdla_chip_field(chip, "clock");
  double time_s;
  sdla_standing now = {&invocation->progress, "trying fields", "fields", 0, 1};
  SDLA_TRY(time_with(invocation, clock, clock->value, &now, &time_s, error));
  if (isnan(time_s))
    sdla_warn(invocation,
              "--sensitivity has nothing to vary: the result has no time, or an input cannot be read twice");
  SDLA_LIST(trial) trials = {0};
  SDLA_EACH (field, chip->fields->list)
    if (!isnan(time_s) && is_worth_trying(recorder, chip, field))
      *SDLA_PUSH(invocation->arena, trials) =
          (trial){field, {nearest_allowed(field, field->value / 2), nearest_allowed(field, field->value * 2)}};
  SDLA_EACH (each, trials) {
    now.done = each - trials.items;
    now.total = trials.count;
    SDLA_TRY(sdla_standing_report(&now, error));
    for (int side = 0; side < 2; side++) {
      SDLA_TRY(time_with(invocation, each->field, each->values[side], &now, &each->times_s[side], error));
      if (!isnan(each->times_s[side])) each->swing += fabs(log(each->times_s[side] / time_s));
    }
  }
  if (trials.count) qsort(trials.items, (size_t)trials.count, sizeof(trial), compare_swings);
  sdla_tree list = sdla_tree_list(invocation->result, "sensitivity");
  SDLA_EACH (each, trials) put_trial(sdla_tree_object(list, NULL), each, time_s);
  return SDLA_OK;
}

sdla_status sdla_repeat_winner(sdla_invocation *invocation, sdla_word_list words, sdla_error *error) {
  sdla_invocation winner = {.arena = invocation->arena, .progress = invocation->progress};
  *SDLA_PUSH(invocation->arena, words) = "--set";
  *SDLA_PUSH(invocation->arena, words) = sdla_given(invocation, "set")->text;
  SDLA_TRY(sdla_invocation_execute(&winner, words.items, words.count, error));
  invocation->result = winner.result;
  return SDLA_OK;
}
