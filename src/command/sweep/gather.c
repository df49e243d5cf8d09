#include "command/sweep/gather.h"

#include "command/explain.h"
#include "command/sweep/sheet.h"

#include <math.h>
#include <string.h>

enum { MOST_LISTED = 100 /* without --json */, MOST_PLOTTED = 10000, MOST_WARNINGS = 5 };

typedef struct {
  const char *key;
  bool maximised;
} objective;

typedef struct {
  int64_t number;
  double values[SDLA_MAX_OBJECTIVES]; /* negated where maximised */
} design;

typedef struct {
  sdla_invocation *invocation;
  const sdla_sweep *sweep;
  sdla_store *store;
  SDLA_LIST(objective) objectives;
  SDLA_LIST(design) front; /* in order of their numbers */
  sdla_result_paths columns;
  int64_t failures;
} gatherer;

sdla_unit sdla_unit_of_key(const char *key) {
  static const struct {
    const char *suffix;
    sdla_unit unit;
  } known[] = {{"bytes_per_s", SDLA_BYTES_PER_S},
               {"_per_s", SDLA_UNITLESS},
               {"_s", SDLA_SECONDS},
               {"_j", SDLA_JOULES},
               {"_w", SDLA_WATTS},
               {"_bytes", SDLA_BYTES},
               {"_dollars", SDLA_DOLLARS}};
  for (int i = 0; i < SDLA_COUNT(known); i++) {
    const char *at = strstr(key, known[i].suffix);
    while (at && at[strlen(known[i].suffix)] && at[strlen(known[i].suffix)] != '.')
      at = strstr(at + 1, known[i].suffix);
    if (at) return known[i].unit;
  }
  return SDLA_UNITLESS;
}

const char *sdla_entry_problem(const json_t *entry) {
  return sdla_text_at(entry, json_object_get(entry, "error") ? "error" : "result.findings.0.message");
}

static void attach(sdla_tree parent, const char *key, json_t *value) {
  if (key ? json_object_set(parent.json, key, value) : json_array_append(parent.json, value))
    sdla_arena_exhausted(parent.arena);
}

/* An entry of `results`. */
static sdla_status read_entry(const gatherer *self, sdla_arena *arena, int64_t number, sdla_tree *out,
                              sdla_error *error) {
  const sdla_space *space = &self->sweep->space;
  sdla_stored stored;
  SDLA_TRY(sdla_progress_report(&self->invocation->progress, "gathering", number, space->count, "points", error));
  SDLA_TRY(sdla_store_get(self->store, number, &stored, error));
  *out = sdla_tree_create(arena);
  sdla_tree point = sdla_tree_object(*out, "point");
  for (int32_t axis = 0; axis < space->axes.count; axis++)
    sdla_tree_text(point, space->axes.items[axis].key, sdla_space_value(space, number, axis));
  if (!stored.result) {
    sdla_tree_text(*out, "error", stored.error);
    return SDLA_OK;
  }
  const sdla_footprint *footprint = &stored.footprint;
  sdla_tree_real(*out, "area_mm2", footprint->area_mm2 > 0 ? footprint->area_mm2 : NAN);
  sdla_tree_real(*out, "power_limit_w", footprint->power_limit_w > 0 ? footprint->power_limit_w : NAN);
  sdla_tree_real(*out, "price_dollars", footprint->price_dollars > 0 ? footprint->price_dollars : NAN);
  json_t *result;
  SDLA_TRY(
      sdla_json_parse(arena, "a stored result", (sdla_bytes){stored.result, strlen(stored.result)}, &result, error));
  attach(*out, "result", result);
  return SDLA_OK;
}

/* NaN where neither the entry nor its result has the number. */
static double number_of(const json_t *entry, const char *key) {
  const json_t *found = json_object_get(entry, key);
  if (!found) found = sdla_tree_at(json_object_get(entry, "result"), key);
  return json_is_number(found) ? json_number_value(found) : NAN;
}

static void list_columns(gatherer *self, const char *prefix, json_t *object) {
  sdla_arena *arena = self->invocation->arena;
  const char *key;
  json_t *value;
  json_object_foreach (object, key, value) {
    if (!*prefix && (strcmp(key, "inputs") == 0 || strcmp(key, "known_error") == 0 || strstr(key, "_version")))
      continue;
    if (json_is_object(value)) list_columns(self, sdla_arena_format(arena, "%s%s.", prefix, key), value);
    if (!json_is_object(value) && !json_is_array(value))
      *SDLA_PUSH(arena, self->columns) = sdla_arena_format(arena, "%s%s", prefix, key);
  }
}

static sdla_status add_objective(gatherer *self, const char *text, const json_t *first, sdla_error *error) {
  bool says_max = strncmp(text, "max:", 4) == 0, says_min = strncmp(text, "min:", 4) == 0;
  const char *key = text + (says_max || says_min ? 4 : 0);
  if (isnan(number_of(first, key))) {
    sdla_text known = {.arena = self->invocation->arena};
    SDLA_EACH (column, self->columns)
      if (!isnan(number_of(first, *column))) sdla_text_print(&known, ", %s", *column);
    return SDLA_REFUSE(error,
                       "--pareto: the results have no number '%s'; they have area_mm2, power_limit_w, price_dollars%s",
                       key, sdla_text_string(&known));
  }
  if (self->objectives.count == SDLA_MAX_OBJECTIVES)
    return SDLA_REFUSE(error, "--pareto takes %d keys at most", SDLA_MAX_OBJECTIVES);
  *SDLA_PUSH(self->invocation->arena, self->objectives) =
      (objective){key, says_max || (!says_min && (strstr(key, "_per_s") || strstr(key, "_per_joule")))};
  return SDLA_OK;
}

/* The first result says which columns and objectives there are. */
static sdla_status learn_from(gatherer *self, const json_t *first, sdla_error *error) {
  static const char *const usual[] = {"time_s",
                                      "energy_j",
                                      "decode.time_s",
                                      "decode.energy_j",
                                      "tpot_s.p90",
                                      "dollars_per_million_tokens",
                                      "best.dollars_per_million_tokens",
                                      "area_mm2"};
  list_columns(self, "", json_object_get(first, "result"));
  const char *given = sdla_given(self->invocation, "pareto")->text;
  for (int i = 0; !given && i < SDLA_COUNT(usual); i++)
    if (!isnan(number_of(first, usual[i]))) SDLA_TRY(add_objective(self, usual[i], first, error));
  char *rest = given ? sdla_arena_format(self->invocation->arena, "%s", given) : NULL;
  for (const char *key; (key = strsep(&rest, ","));) SDLA_TRY(add_objective(self, key, first, error));
  return SDLA_OK;
}

sdla_status sdla_sweep_check_objectives(sdla_arena *arena, const sdla_invocation *invocation, const sdla_sweep *sweep,
                                        sdla_store *store, sdla_error *error) {
  sdla_invocation own = {.arena = arena, .values = invocation->values};
  gatherer self = {&own, sweep, store};
  sdla_tree first;
  SDLA_TRY(read_entry(&self, arena, 0, &first, error));
  return *sdla_entry_problem(first.json) ? SDLA_OK : learn_from(&self, first.json, error);
}

static bool beats(const gatherer *self, const design *a, const design *b) {
  bool better = false;
  for (int i = 0; i < self->objectives.count; i++) {
    if (a->values[i] > b->values[i]) return false;
    better |= a->values[i] < b->values[i];
  }
  return better;
}

static void consider(gatherer *self, int64_t number, const json_t *entry) {
  design candidate = {number};
  for (int i = 0; i < self->objectives.count; i++) {
    candidate.values[i] =
        number_of(entry, self->objectives.items[i].key) * (self->objectives.items[i].maximised ? -1 : 1);
    if (isnan(candidate.values[i])) return;
  }
  SDLA_EACH (other, self->front)
    if (beats(self, other, &candidate)) return;
  int32_t kept = 0;
  SDLA_EACH (other, self->front)
    if (!beats(self, &candidate, other)) self->front.items[kept++] = *other;
  self->front.count = kept;
  if (self->objectives.count) *SDLA_PUSH(self->invocation->arena, self->front) = candidate;
}

static void pass_on_warnings(const gatherer *self, const json_t *entry) {
  size_t index;
  const json_t *warning, *known = sdla_tree_at(self->invocation->result.json, "warnings");
  json_array_foreach (sdla_tree_at(entry, "result.warnings"), index, warning)
    if (json_array_size(known) < MOST_WARNINGS && json_is_string(warning))
      sdla_warn(self->invocation, "at some points, %s", json_string_value(warning));
}

static sdla_status find_front(gatherer *self, sdla_error *error) {
  for (int64_t number = 0; number < self->sweep->space.count; number++) {
    sdla_arena *arena = sdla_arena_child(self->invocation->arena);
    sdla_tree entry;
    SDLA_TRY(read_entry(self, arena, number, &entry, error));
    bool failed = *sdla_entry_problem(entry.json);
    if (!failed && self->failures == number) SDLA_TRY(learn_from(self, entry.json, error));
    pass_on_warnings(self, entry.json);
    if (!failed) consider(self, number, entry.json);
    self->failures += failed;
    sdla_arena_destroy(arena);
  }
  return SDLA_OK;
}

/* A point's settings and objectives, without the rest of its result. */
static sdla_tree put_brief(const gatherer *self, sdla_tree list, int64_t number, json_t *entry) {
  sdla_tree brief = sdla_tree_object(list, NULL);
  sdla_tree_integer(brief, "index", number);
  attach(brief, "point", json_object_get(entry, "point"));
  sdla_tree values = sdla_tree_list(brief, "values");
  SDLA_EACH (each, self->objectives) sdla_tree_real(values, NULL, number_of(entry, each->key));
  return brief;
}

static void put_plotted(const gatherer *self, sdla_arena *scratch, sdla_tree rows, int64_t number, json_t *entry) {
  sdla_tree row = put_brief(self, rows, number, entry);
  sdla_text name = {.arena = scratch};
  for (int32_t axis = 0; axis < self->sweep->space.axes.count; axis++) {
    const char *value = sdla_space_value(&self->sweep->space, number, axis);
    if (value)
      sdla_text_print(&name, "%s%s=%s", name.length ? " " : "", self->sweep->space.axes.items[axis].key, value);
  }
  const char *problem = sdla_entry_problem(entry);
  sdla_tree_text(row, "name", sdla_text_string(&name));
  sdla_tree_text(row, "standing",
                 *problem                                           ? "error"
                 : json_is_true(json_object_get(entry, "on_front")) ? "on the front"
                                                                    : "beaten");
  sdla_tree_text(row, "cause", *problem ? problem : sdla_text_at(entry, "result.bound_field"));
}

/* The views name the sweep's own objectives, so the invocation gets a command of its own. */
static void add_views(const gatherer *self) {
  sdla_arena *arena = self->invocation->arena;
  int count = self->objectives.count;
  sdla_report_view *views = SDLA_NEW(arena, sdla_report_view, count + 2), *table = &views[sdla_max(count - 1, 0)];
  *table = (sdla_report_view){SDLA_VIEW_TABLE, "Every point", "designs", {{"name", "Point"}, {"standing", "Standing"}}};
  for (int i = 0; i < count; i++) {
    const char *key = self->objectives.items[i].key;
    sdla_unit unit = sdla_unit_of_key(key);
    table->columns[2 + i] =
        (sdla_report_column){sdla_arena_format(arena, "values.%d", i), key, unit ? sdla_unit_symbols[unit] : NULL};
    if (i > 0)
      views[i - 1] = (sdla_report_view){SDLA_VIEW_POINTS,
                                        sdla_arena_format(arena, "%s against %s", self->objectives.items[0].key, key),
                                        "designs",
                                        {table->columns[2 + i], table->columns[2]},
                                        .series = "standing",
                                        .name = "name"};
  }
  table->columns[2 + count] = (sdla_report_column){"cause", "Bound by, or error"};
  sdla_command *command = sdla_arena_copy(arena, self->invocation->command, 1, sizeof *command);
  command->views = views;
  self->invocation->command = command;
}

sdla_status sdla_sweep_gather(sdla_invocation *invocation, const sdla_sweep *sweep, sdla_store *store,
                              sdla_output *table, sdla_error *error) {
  gatherer self = {invocation, sweep, store};
  SDLA_TRY(find_front(&self, error));
  sdla_tree_integer(invocation->result, "failed_points", self.failures);
  sdla_tree results = sdla_tree_list(invocation->result, "results"),
            pareto = sdla_tree_object(invocation->result, "pareto");
  sdla_tree keys = sdla_tree_list(pareto, "keys"), front = sdla_tree_list(pareto, "front"),
            plotted = sdla_report_rows(invocation, "designs");
  SDLA_EACH (each, self.objectives) sdla_tree_text(keys, NULL, each->key);
  bool plots = sdla_given(invocation, "report")->given;
  if (plots && sweep->space.count > MOST_PLOTTED)
    sdla_warn(invocation, "the report has the front and the first %d points", MOST_PLOTTED);
  add_views(&self);
  sdla_tree on_top = sdla_tree_list(sdla_tree_create(invocation->arena), "rows");
  sdla_sheet sheet = {invocation->arena, &sweep->space, self.columns, {.output = table}};
  if (table) sdla_sheet_write_header(&sheet);
  for (int64_t number = 0, next = 0; number < sweep->space.count; number++) {
    bool on_front = next < self.front.count && self.front.items[next].number == number;
    bool listed = invocation->wants_json || number < MOST_LISTED;
    next += on_front;
    if (!on_front && !listed && !table && !plots) continue;
    sdla_arena *arena = sdla_arena_child(invocation->arena);
    sdla_tree entry;
    SDLA_TRY(read_entry(&self, arena, number, &entry, error));
    if (!json_object_get(entry.json, "error")) sdla_tree_boolean(entry, "on_front", on_front);
    if (listed) attach(results, NULL, entry.json);
    if (on_front) put_brief(&self, front, number, entry.json);
    if (plots && (on_front || number < MOST_PLOTTED))
      put_plotted(&self, arena, on_front ? on_top : plotted, number, entry.json);
    if (table) sdla_sheet_write_row(&sheet, entry.json, sdla_entry_problem(entry.json));
    sdla_arena_destroy(arena);
  }
  if (json_array_extend(plotted.json, on_top.json)) sdla_arena_exhausted(invocation->arena);
  return table ? sdla_output_commit(table, error) : SDLA_OK;
}
