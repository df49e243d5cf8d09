/* Setting a chip's fields, checking them, and working out what follows from them. */
#include "machine/fields.h"

#include "base/suggest.h"
#include "machine/routes.h"

#include <math.h>
#include <string.h>

const char *const sdla_basis_names[SDLA_BASIS_COUNT] = {"published", "derived", "fitted", "assumed", "user"};

static void add_field(sdla_chip_draft draft, const sdla_field_info *info, const char *key, size_t offset) {
  *SDLA_PUSH(draft.arena, draft.fields->list) =
      (sdla_field){.info = info, .key = key, .offset = offset, .basis = SDLA_ASSUMED, .note = ""};
}

sdla_chip_draft sdla_chip_draft_create(sdla_arena *arena) {
  sdla_chip_draft draft = {arena, SDLA_NEW(arena, sdla_chip, 1), SDLA_NEW(arena, sdla_chip_fields, 1)};
  draft.chip->fields = draft.fields;
  for (const sdla_field_info *info = sdla_field_table; info < sdla_field_table + sdla_field_table_rows; info++) {
    if (!(info->flags & SDLA_FIELD_PER_FORMAT)) {
      add_field(draft, info, info->key, info->offset);
      continue;
    }
    for (sdla_format format = 0; format < SDLA_FORMAT_COUNT; format++)
      if (format != SDLA_INT32)
        add_field(draft, info, sdla_arena_format(arena, "%s.%s", info->key, sdla_formats[format].name),
                  info->offset + format * sizeof(double));
  }
  return draft;
}

static sdla_field *find(const sdla_chip_fields *fields, const char *key) {
  SDLA_EACH (field, fields->list)
    if ((*field->key | ' ') == (*key | ' ') && strcasecmp(field->key, key) == 0)
      return field; /* first letters are quicker */
  return NULL;
}

const sdla_field *sdla_chip_field(const sdla_chip *chip, const char *key) { return find(chip->fields, key); }

sdla_status sdla_chip_draft_find(sdla_chip_draft draft, const char *key, sdla_field **out, sdla_error *error) {
  *out = find(draft.fields, key);
  if (*out) return SDLA_OK;
  sdla_suggestion suggestion = {.typed = key};
  SDLA_EACH (field, draft.fields->list) sdla_suggestion_consider(&suggestion, field->key);
  return SDLA_REFUSE(error, "unknown chip field '%s'%s", key,
                     sdla_suggestion_text(draft.arena, &suggestion, "; `sdla show chip` lists the fields"));
}

sdla_status sdla_field_set(sdla_field *field, const char *text, sdla_basis basis, const char *note, const char *origin,
                           sdla_error *error) {
  if ((field->info->flags & SDLA_FIELD_UNLIMITED) && strcasecmp(text, "unlimited") == 0)
    field->given = (sdla_quantity){INFINITY, field->info->unit};
  else
    SDLA_TRY_IN(sdla_quantity_parse(text, field->info->unit, true, &field->given, error), error, "%s", field->key);
  field->basis = basis;
  field->note = note;
  field->origin = origin;
  return SDLA_OK;
}

bool sdla_field_format(const sdla_field *field, sdla_format *out) {
  *out = (sdla_format)((field->offset - field->info->offset) / sizeof(double));
  return field->info->flags & SDLA_FIELD_PER_FORMAT;
}

const char *sdla_field_spell(sdla_arena *arena, const sdla_field *field) {
  return isinf(field->given.value) ? "unlimited" : sdla_quantity_spell(arena, field->given);
}

static sdla_status check_range(sdla_arena *arena, const sdla_field *field, sdla_error *error) {
  const sdla_field_info *info = field->info;
  if (isinf(field->given.value)) return SDLA_OK;
  if (field->value < info->minimum || field->value > info->maximum)
    return SDLA_REFUSE(error, "%s is %s, but must be from %s to %s%s", field->key, sdla_field_spell(arena, field),
                       sdla_quantity_format(arena, (sdla_quantity){info->minimum, info->unit}),
                       sdla_quantity_format(arena, (sdla_quantity){info->maximum, info->unit}),
                       info->flags & SDLA_FIELD_UNLIMITED ? ", or 'unlimited'" : "");
  if ((info->flags & SDLA_FIELD_WHOLE) && info->unit == SDLA_UNITLESS && field->value != floor(field->value))
    return SDLA_REFUSE(error, "%s is %s, but must be a whole number", field->key, sdla_field_spell(arena, field));
  return SDLA_OK;
}

/* docs/energy.md has the grounds. */
static const char *usual_multiply_add(sdla_format format) {
  static const struct {
    int bits;
    const char *energy;
  } widths[] = {{2, "0.02 pJ"}, {4, "0.04 pJ"}, {6, "0.075 pJ"}, {8, "0.1 pJ"}, {16, "0.4 pJ"}};
  for (int i = 0; i < SDLA_COUNT(widths); i++)
    if (sdla_formats[format].element.bits <= widths[i].bits) return widths[i].energy;
  return "1.2 pJ";
}

static sdla_status take_default(sdla_arena *arena, const sdla_chip *chip, sdla_field *field, sdla_error *error) {
  const char *fallback = field->info->fallback;
  if (field->offset == offsetof(sdla_chip, energy.idle_w))
    fallback = sdla_arena_format(arena, "%.15g W", chip->power_limit_w / 10);
  sdla_format format;
  if (sdla_field_format(field, &format) && field->info->unit == SDLA_JOULES) fallback = usual_multiply_add(format);
  if (field->offset == offsetof(sdla_chip, dram_peak_bytes_per_s) && chip->dram_bytes == 0) fallback = "unlimited";
  if (fallback) return sdla_field_set(field, fallback, SDLA_ASSUMED, "the default", NULL, error);
  return SDLA_REFUSE(error, "'%s' is missing (%s); give it, or start from another chip with `base: NAME`", field->key,
                     field->info->meaning);
}

/* The table lists a field after those that it depends on: the clock comes first. */
static sdla_status resolve_field(sdla_chip_draft draft, sdla_field *field, sdla_error *error) {
  if (!field->origin) SDLA_TRY(take_default(draft.arena, draft.chip, field, error));
  field->value = field->given.value;
  if (field->given.unit == SDLA_CYCLES) field->value /= draft.chip->clock_hz;
  if (field->given.unit == SDLA_BYTES_PER_CYCLE) field->value *= draft.chip->clock_hz;
  SDLA_TRY(check_range(draft.arena, field, error));
  void *member = (char *)draft.chip + field->offset;
  if (field->info->flags & SDLA_FIELD_WHOLE)
    *(int64_t *)member = (int64_t)field->value;
  else
    *(double *)member = isinf(field->value) ? 0 : field->value;
  return SDLA_OK;
}

sdla_status sdla_chip_draft_resolve(sdla_chip_draft draft, sdla_error *error) {
  sdla_chip *chip = draft.chip;
  SDLA_EACH (field, draft.fields->list)
    SDLA_TRY_IN(resolve_field(draft, field, error), error, "%s", field->origin ? field->origin : chip->source);
  if (chip->clusters * chip->tiles_per_cluster > SDLA_MAX_TILES)
    return SDLA_REFUSE(error, "%s: clusters times cluster.tiles is %lld, but a chip may have %d tiles at most",
                       chip->source, (long long)(chip->clusters * chip->tiles_per_cluster), SDLA_MAX_TILES);
  chip->resources[SDLA_DRAM_PORT].bytes_per_s = chip->dram_peak_bytes_per_s * chip->dram_efficiency;
  chip->resources[SDLA_DRAM_LOCAL].bytes_per_s = chip->resources[SDLA_DRAM_PORT].bytes_per_s / (double)chip->clusters;
  chip->engines[SDLA_CONTROL_UNIT] = (sdla_engine_spec){.queues = 1, .queue_depth = 1, .in_flight = 1};
  chip->engines[SDLA_RECEIVE_UNIT] = chip->engines[SDLA_SEND_UNIT];
  if (chip->cluster_sram_bytes == 0) sdla_routes_bypass_clusters(chip);
  SDLA_TRY_IN(sdla_network_check(&chip->network, error), error, "%s", chip->source);
  if (chip->engines[SDLA_TENSOR_UNIT].queues == 0) memset(chip->tensor.depth, 0, sizeof chip->tensor.depth);
  return SDLA_OK;
}

sdla_status sdla_chip_change(sdla_arena *arena, const sdla_chip *chip, const char *key, const char *text,
                             sdla_basis basis, const char *note, const sdla_chip **out, sdla_error *error) {
  sdla_chip_draft draft = {arena, sdla_arena_copy(arena, chip, 1, sizeof *chip), SDLA_NEW(arena, sdla_chip_fields, 1)};
  SDLA_EACH (field, chip->fields->list) *SDLA_PUSH(arena, draft.fields->list) = *field;
  draft.chip->fields = draft.fields;
  sdla_field *field;
  SDLA_TRY(sdla_chip_draft_find(draft, key, &field, error));
  SDLA_TRY(sdla_field_set(field, text, basis, sdla_arena_format(arena, "%s", note), chip->source, error));
  *out = draft.chip;
  return sdla_chip_draft_resolve(draft, error);
}
