#include "command/sweep/space.h"

#include "base/csv.h"
#include "base/random.h"
#include "base/suggest.h"
#include "machine/fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 100000, MOST_AXES = 64, MOST_VALUES = 1000000, MOST_COLUMN_WARNINGS = 20 };

/* What may be varied: the command's flags, then the chip's fields. */
typedef struct {
  const char *key;
  const sdla_option *option;
  sdla_unit unit;
  sdla_csv_kind kind;
} variable;

typedef SDLA_LIST(variable) variables;

static variables list_variables(sdla_arena *arena, const sdla_invocation *swept) {
  variables all = {0};
  bool has_chip = false;
  SDLA_EACH (value, swept->values) {
    const sdla_option *option = value->option;
    sdla_csv_kind kind = option->kind == SDLA_OPTION_COUNT      ? SDLA_CSV_WHOLE
                         : option->kind == SDLA_OPTION_QUANTITY ? SDLA_CSV_REAL
                                                                : SDLA_CSV_TEXT;
    has_chip |= strcmp(option->name, "set") == 0;
    if (!option->host_only && !option->writes)
      *SDLA_PUSH(arena, all) = (variable){option->name, option, option->unit, kind};
  }
  sdla_chip_draft draft = sdla_chip_draft_create(arena);
  SDLA_EACH (field, draft.fields->list) {
    bool shadowed = false;
    SDLA_EACH (earlier, all) shadowed |= earlier->option && strcmp(earlier->key, field->key) == 0;
    if (has_chip && !shadowed)
      *SDLA_PUSH(arena, all) = (variable){field->key, NULL, field->info->unit,
                                          field->info->flags & SDLA_FIELD_WHOLE ? SDLA_CSV_WHOLE : SDLA_CSV_REAL};
  }
  return all;
}

static bool same_key(const char *a, const char *b) {
  for (; *a && *b; a++, b++)
    if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b))) return false;
  return *a == *b;
}

/* The NAME of a key define.NAME, or NULL. */
static const char *parameter_of(const char *key) {
  static const char prefix[] = "define.";
  return strncmp(key, prefix, strlen(prefix)) == 0 && key[strlen(prefix)] ? key + strlen(prefix) : NULL;
}

static sdla_status find_variable(sdla_arena *arena, const variables *all, const char *key, const variable **out,
                                 sdla_error *error) {
  sdla_suggestion suggestion = {.typed = key};
  const char *otherwise = "; `sdla show chip` lists the fields";
  SDLA_EACH (each, *all) {
    *out = each;
    if (strcmp(each->key, "define") == 0) {
      if (parameter_of(key)) {
        *out = sdla_arena_copy(arena, &(variable){key, each->option, .kind = SDLA_CSV_WHOLE}, 1, sizeof(variable));
        return SDLA_OK;
      }
      otherwise = sdla_arena_format(arena, "; vary a kernel's parameter as define.%.40s=4,8", key);
    }
    const char *alias = each->option ? each->option->alias : NULL;
    if (same_key(each->key, key) || (alias && alias[1] == '-' && same_key(alias + 2, key))) return SDLA_OK;
    sdla_suggestion_consider(&suggestion, each->key);
  }
  return SDLA_REFUSE(error, "'%s' is neither a flag of the command nor a field of its chip%s", key,
                     sdla_suggestion_text(arena, &suggestion, otherwise));
}

/* LOW..HIGH:N, evenly spaced. */
static sdla_status add_range(sdla_arena *arena, const variable *varied, char *text, sdla_axis *axis, int64_t *room,
                             sdla_error *error) {
  char *dots = strstr(text, ".."), *colon = strchr(dots, ':');
  if (!colon) return SDLA_REFUSE(error, "'%s' needs a number of values, as %s:5", text, text);
  *dots = *colon = '\0';
  sdla_quantity low, high;
  int64_t steps;
  SDLA_TRY(sdla_quantity_parse(text, varied->unit, !varied->option, &low, error));
  SDLA_TRY(sdla_quantity_parse(dots + 2, varied->unit, !varied->option, &high, error));
  SDLA_TRY(sdla_count_parse(colon + 1, &steps, error));
  if (steps < 2 || steps > MOST_STEPS || low.unit != high.unit)
    return SDLA_REFUSE(error, "a range has ends of one unit, and from 2 to %d values", MOST_STEPS);
  *room -= steps;
  double previous = NAN;
  for (int64_t step = 0; step < steps; step++) {
    sdla_quantity value = {low.value + (high.value - low.value) * (double)step / (double)(steps - 1), low.unit};
    if (varied->kind == SDLA_CSV_WHOLE) value.value = round(value.value);
    if (value.value != previous) *SDLA_PUSH(arena, axis->values) = sdla_quantity_spell(arena, value);
    previous = value.value;
  }
  return SDLA_OK;
}

static sdla_status add_varied(sdla_arena *arena, const variables *all, const char *setting, sdla_space *space,
                              int64_t *room, sdla_error *error) {
  char *values = sdla_arena_format(arena, "%s", setting), *key = strsep(&values, "=");
  if (!values) return SDLA_REFUSE(error, "write it as KEY=A,B,C");
  const variable *varied;
  SDLA_TRY(find_variable(arena, all, key, &varied, error));
  const char *parameter = parameter_of(key);
  SDLA_EACH (earlier, space->axes)
    if (same_key(earlier->key, key) ||
        (varied->option && earlier->option == varied->option && !parameter && !earlier->parameter))
      return SDLA_REFUSE(error, "%s is varied twice; give all its values at once", key);
  if (space->axes.count == MOST_AXES) return SDLA_REFUSE(error, "a sweep varies %d keys at most", MOST_AXES);
  sdla_axis *axis = SDLA_PUSH(arena, space->axes);
  *axis = (sdla_axis){key, varied->option, .parameter = parameter};
  for (char *value; (value = strsep(&values, ","));) {
    if (!*value) return SDLA_REFUSE(error, "one of its values is empty");
    if (varied->kind != SDLA_CSV_TEXT && strstr(value, ".."))
      SDLA_TRY(add_range(arena, varied, value, axis, room, error));
    else
      *SDLA_PUSH(arena, axis->values) = value;
    if (*room < 0) return SDLA_REFUSE(error, "the ranges together have more values than the limit of %d", MOST_VALUES);
  }
  return SDLA_OK;
}

static sdla_status add_table(sdla_invocation *sweep, const variables *all, const char *path, sdla_space *space,
                             sdla_error *error) {
  sdla_arena *arena = sweep->arena;
  sdla_csv_column *columns = SDLA_NEW(arena, sdla_csv_column, all->count);
  SDLA_EACH (each, *all) columns[each - all->items] = (sdla_csv_column){each->key, each->kind};
  sdla_csv *csv;
  SDLA_TRY(sdla_csv_open(arena, path, columns, all->count, &csv, error));
  SDLA_LIST(int) present = {0};
  for (int place = 0, warnings = 0; place < sdla_csv_width(csv); place++) {
    int column = sdla_csv_column_at(csv, place);
    if (column < 0 || column >= all->count) {
      if (sdla_csv_heading(csv, place) && warnings++ < MOST_COLUMN_WARNINGS)
        sdla_warn(sweep, "%s: column '%s' is neither a flag of the command nor a chip field, so it changes nothing",
                  path, sdla_csv_heading(csv, place));
      continue;
    }
    *SDLA_PUSH(arena, present) = column;
    *SDLA_PUSH(arena, space->axes) = (sdla_axis){columns[column].name, all->items[column].option};
  }
  space->table_axes = present.count;
  int64_t most_rows = sdla_max(sdla_given(sweep, "max-points")->integer, MOST_VALUES);
  for (int64_t row = 0;; row++) {
    bool found;
    SDLA_TRY(sdla_csv_next(csv, &found, error));
    if (!found) break;
    if (row == most_rows)
      return SDLA_REFUSE(error, "%s: more rows than the limit of %lld; split the table, or raise --max-points", path,
                         (long long)most_rows);
    for (int32_t i = 0; i < present.count; i++) {
      const char *cell = sdla_csv_cell(csv, present.items[i]);
      *SDLA_PUSH(arena, space->axes.items[i].values) = cell ? sdla_arena_format(arena, "%s", cell) : NULL;
    }
  }
  const char *warning = sdla_csv_warning(arena, csv);
  if (warning) sdla_warn(sweep, "%s", warning);
  return SDLA_OK;
}

static int compare_places(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* Distinct places: the first of a seeded permutation of the next power of four, passing over those outside the grid. */
static void draw_sample(sdla_arena *arena, sdla_space *space, int64_t size, uint64_t seed) {
  int half_bits = 1;
  while (half_bits < 32 && (uint64_t)space->count > (uint64_t)1 << 2 * half_bits) half_bits++;
  uint64_t mask = ((uint64_t)1 << half_bits) - 1;
  int64_t *places = SDLA_NEW(arena, int64_t, size), drawn = 0;
  for (uint64_t number = 0; drawn < size; number++) {
    uint64_t left = number >> half_bits, right = number & mask;
    for (uint64_t round = 0; round < 8; round++) {
      uint64_t mixed = left ^ (sdla_hash(sdla_hash(seed, round), right) & mask);
      left = right;
      right = mixed;
    }
    if ((left << half_bits | right) < (uint64_t)space->count) places[drawn++] = (int64_t)(left << half_bits | right);
  }
  qsort(places, (size_t)size, sizeof *places, compare_places);
  space->sample = places;
  space->count = size;
}

static bool moves_alone(const sdla_space *space, int32_t axis) { return axis == 0 || axis >= space->table_axes; }

static sdla_status count_points(sdla_invocation *sweep, sdla_space *space, sdla_error *error) {
  double count = 1;
  sdla_text sides = {.arena = sweep->arena};
  space->count = 1;
  for (int32_t axis = 0; axis < space->axes.count; axis++) {
    if (!moves_alone(space, axis)) continue;
    count *= space->axes.items[axis].values.count;
    space->count = sdla_size_multiply(space->count, space->axes.items[axis].values.count);
    sdla_text_print(&sides, "%s%d", axis ? " x " : "", space->axes.items[axis].values.count);
  }
  const sdla_option_value *sample = sdla_given(sweep, "sample");
  bool samples = sample->given && sample->integer < space->count && space->count != SDLA_TOO_LARGE;
  int64_t limit = sdla_given(sweep, "max-points")->integer;
  if (samples ? sample->integer > limit : space->count > limit)
    return SDLA_REFUSE(error,
                       "the sweep has %.15g points (of a grid of %s), and the limit is %lld; vary less, draw some with "
                       "--sample N, or raise --max-points",
                       samples ? (double)sample->integer : count, sdla_text_string(&sides), (long long)limit);
  if (samples) draw_sample(sweep->arena, space, sample->integer, (uint64_t)sdla_given(sweep, "seed")->integer);
  return SDLA_OK;
}

sdla_status sdla_space_read(sdla_invocation *sweep, const sdla_invocation *swept, sdla_space *out, sdla_error *error) {
  *out = (sdla_space){0};
  variables all = list_variables(sweep->arena, swept);
  const char *table = sdla_given(sweep, "points")->text;
  if (table) SDLA_TRY(add_table(sweep, &all, table, out, error));
  int64_t room = MOST_VALUES;
  SDLA_EACH (setting, sdla_given(sweep, "vary")->texts)
    SDLA_TRY_IN(add_varied(sweep->arena, &all, *setting, out, &room, error), error, "--vary %.80s", *setting);
  if (out->axes.count == 0)
    return SDLA_REFUSE(error, "`sweep` needs --vary KEY=A,B,C or --points FILE.csv; see `sdla sweep --help`");
  return count_points(sweep, out, error);
}

const char *sdla_space_value(const sdla_space *space, int64_t point, int32_t axis) {
  int64_t place = space->sample ? space->sample[point] : point;
  for (int32_t later = space->axes.count - 1; later > axis; later--)
    if (moves_alone(space, later)) place /= space->axes.items[later].values.count;
  return space->axes.items[axis].values.items[place % space->axes.items[axis].values.count];
}
