/* Loading a chip: its chain of bases, then its own file, then the settings. */
#include "base/embedded.h"
#include "base/suggest.h"
#include "machine/fields.h"
#include "machine/known_error.h"
#include "machine/routes.h"

#include <string.h>

enum { MAX_BASES = 16, MAX_KEY_LENGTH = 128 };

/* A chip's text, and the file that named it as its base. */
typedef struct source {
  const char *path;
  sdla_bytes text;
  bool built_in, on_disk;
  const struct source *heir;
} source;

/* One file being read into a draft. */
typedef struct {
  sdla_chip_draft draft;
  bool *given; /* by this file, for each field: a key can be repeated in its nested and dotted spellings */
  const sdla_yaml *decimal_comma, *unsure_point; /* numbers spelled so, or NULL */
} reading;

static void name_known_chips(sdla_arena *arena, const char *name, sdla_error *error) {
  sdla_suggestion suggestion = {.typed = name};
  sdla_text known = {.arena = arena};
  for (const char *const *chip = sdla_embedded_names(arena, "chips"); *chip; chip++) {
    sdla_suggestion_consider(&suggestion, *chip);
    sdla_text_print(&known, "%s%s", known.length ? ", " : "", *chip);
  }
  sdla_error_set(error, "'%s' is neither a file nor a built-in chip (%s)%s", name, sdla_text_string(&known),
                 sdla_suggestion_text(arena, &suggestion, ""));
}

const char *sdla_chip_built_in(sdla_arena *arena, const char *name) {
  for (const char *const *chip = sdla_embedded_names(arena, "chips"); *chip; chip++)
    if (strcasecmp(name, *chip) == 0) return *chip;
  return NULL;
}

/* Finds the built-in chip `name`, or else the file `path`, which may be NULL. */
static sdla_status open_source(sdla_arena *arena, const char *name, const char *path, source *out, sdla_error *error) {
  const char *built_in = sdla_chip_built_in(arena, name);
  if (built_in) {
    const sdla_embedded_file *file = sdla_embedded_find(sdla_arena_format(arena, "chips/%s.yaml", built_in));
    *out = (source){.path = file->path, .text = {file->text, file->length}, .built_in = true};
    return SDLA_OK;
  }
  if (!path || !sdla_path_exists(path)) return name_known_chips(arena, name, error), SDLA_BAD_INPUT;
  *out = (source){.path = sdla_arena_format(arena, "%s", path), .on_disk = true};
  return sdla_yaml_read_file(arena, path, &out->text, error);
}

static sdla_status read_basis(const sdla_yaml *node, sdla_basis *out, sdla_error *error) {
  for (*out = 0; *out < SDLA_BASIS_COUNT; ++*out)
    if (strcasecmp(node->text, sdla_basis_names[*out]) == 0) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: the basis '%s' is not one of published, derived, fitted, assumed, user", node->place,
                     node->text);
}

static sdla_status read_field(reading *in, sdla_field *field, const sdla_yaml *node, sdla_error *error) {
  static const char *const keys[] = {"value", "basis", "note", NULL};
  const sdla_yaml *value = node, *stated = sdla_yaml_find(node, "basis"), *note = sdla_yaml_find(node, "note");
  if (node->kind == SDLA_YAML_MAPPING) {
    SDLA_TRY(sdla_yaml_check_keys(in->draft.arena, node, keys, error));
    value = sdla_yaml_find(node, "value");
  }
  if (!value || !*value->text) return SDLA_REFUSE(error, "%s: %s needs a value", node->place, field->key);
  if (note && note->kind != SDLA_YAML_SCALAR) return SDLA_REFUSE(error, "%s: a note must be text", note->place);
  bool *given = &in->given[field - in->draft.fields->list.items];
  if (*given)
    return SDLA_REFUSE(error, "%s: '%s' is given twice, first at %s; keep one", node->place, field->key, field->origin);
  *given = true;
  sdla_basis basis = SDLA_USER;
  if (stated) SDLA_TRY(read_basis(stated, &basis, error));
  sdla_numeral numeral = sdla_yaml_numeral(value);
  if (numeral.decimal_mark == ',') in->decimal_comma = value;
  if (numeral.unsure_mark == '.') in->unsure_point = value;
  const char *text;
  SDLA_TRY_IN(sdla_yaml_plain_number(in->draft.arena, value, &text, error), error, "%s: %s", value->place, field->key);
  SDLA_TRY_IN(sdla_field_set(field, text, basis, note ? note->text : "", value->place, error), error, "%s",
              value->place);
  return SDLA_OK;
}

/* Reads a field, or a group of them under a common start of their keys. */
static sdla_status read_entry(reading *in, const char *group, sdla_yaml_entry entry, sdla_error *error) {
  const char *key = sdla_arena_format(in->draft.arena, "%s%s%s", group, *group ? "." : "", entry.key->text);
  const sdla_yaml *node = entry.value;
  bool is_group = node->kind == SDLA_YAML_MAPPING && node->entries.count && strlen(key) < MAX_KEY_LENGTH &&
                  !sdla_chip_field(in->draft.chip, key) && !sdla_yaml_find(node, "value");
  if (is_group) {
    SDLA_EACH (member, node->entries) SDLA_TRY(read_entry(in, key, *member, error));
    return SDLA_OK;
  }
  sdla_field *field;
  SDLA_TRY_IN(sdla_chip_draft_find(in->draft, key, &field, error), error, "%s", entry.key->place);
  return read_field(in, field, node, error);
}

static sdla_status read_source(sdla_chip_draft draft, const source *file, sdla_error *error);

static sdla_status read_base(sdla_chip_draft draft, const source *file, const sdla_yaml *node, sdla_error *error) {
  const char *name = node->text + (strncmp(node->text, "./", 2) == 0 ? 2 : 0);
  if (strchr(name, '/') || !*name)
    return SDLA_REFUSE(error, "%s: a base is a built-in chip or the name of a file in the same folder, not '%s'",
                       node->place, node->text);
  const char *slash = strrchr(file->path, '/');
  const char *path =
      sdla_arena_format(draft.arena, "%.*s%s", slash ? (int)(slash + 1 - file->path) : 0, file->path, name);
  if (file->on_disk && sdla_path_exists(path) && !sdla_path_holds_data(path) &&
      !sdla_chip_built_in(draft.arena, node->text))
    return SDLA_REFUSE(error, "%s: base: %s is empty, or not a regular file", node->place, path);
  source base = {0};
  SDLA_TRY_IN(open_source(draft.arena, node->text, file->on_disk ? path : NULL, &base, error), error, "%s: base",
              node->place);
  base.heir = file;
  int bases = 0;
  for (const source *heir = file; heir; heir = heir->heir) {
    if (heir->built_in == base.built_in && strcmp(heir->path, base.path) == 0)
      return SDLA_REFUSE(error, "%s: the bases form a cycle, back to '%s'", node->place, node->text);
    if (++bases > MAX_BASES) return SDLA_REFUSE(error, "%s: a chain of more than %d bases", node->place, MAX_BASES);
  }
  return read_source(draft, &base, error);
}

static sdla_status read_words(const sdla_yaml *node, const char **out, sdla_error *error) {
  *out = node->text;
  return node->kind == SDLA_YAML_SCALAR ? SDLA_OK : SDLA_REFUSE(error, "%s: expected text", node->place);
}

static sdla_status read_class(const sdla_yaml *node, const char **out, sdla_error *error) {
  static const char *const classes[] = {"LSGA", "LSLA", "SDGA", "SDLA"};
  for (int i = 0; i < SDLA_COUNT(classes); i++)
    if (strcasecmp(node->text, classes[i]) == 0) return *out = classes[i], SDLA_OK;
  return SDLA_REFUSE(error, "%s: the class '%s' is not one of LSGA, LSLA, SDGA, SDLA", node->place, node->text);
}

static sdla_status read_top_entry(reading *in, sdla_yaml_entry entry, sdla_error *error) {
  static const char *const special[] = {"format_version", "base",   "name",         "description",
                                        "known_error",    "routes", "architecture", "sdla_class"};
  sdla_chip *chip = in->draft.chip;
  sdla_suggestion suggestion = {.typed = entry.key->text};
  for (int i = 0; i < SDLA_COUNT(special); i++) sdla_suggestion_consider(&suggestion, special[i]);
  if (!suggestion.nearest) return read_entry(in, "", entry, error);
  if (suggestion.distance)
    return SDLA_REFUSE(error, "%s: unknown key '%s'%s", entry.key->place, entry.key->text,
                       sdla_suggestion_text(in->draft.arena, &suggestion, ""));
  if (strcmp(suggestion.nearest, "name") == 0) return read_words(entry.value, &chip->name, error);
  if (strcmp(suggestion.nearest, "description") == 0) return read_words(entry.value, &chip->description, error);
  if (strcmp(suggestion.nearest, "architecture") == 0) return read_words(entry.value, &chip->architecture, error);
  if (strcmp(suggestion.nearest, "sdla_class") == 0) return read_class(entry.value, &chip->sdla_class, error);
  if (strcmp(suggestion.nearest, "known_error") == 0)
    return sdla_known_errors_read(in->draft.arena, entry.value, &chip->known_errors, error);
  if (strcmp(suggestion.nearest, "routes") == 0) return sdla_routes_read(in->draft.arena, entry.value, chip, error);
  return SDLA_OK;
}

static sdla_status read_source(sdla_chip_draft draft, const source *file, sdla_error *error) {
  const sdla_yaml *root;
  SDLA_TRY(sdla_yaml_parse(draft.arena, file->path, file->text, &root, error));
  if (root->kind != SDLA_YAML_MAPPING)
    return SDLA_REFUSE(error, "%s: a chip file has lines of the form `key: value`, as `base: maia200`", root->place);
  SDLA_TRY(sdla_yaml_check_version(root, SDLA_CHIP_FORMAT_VERSION, error));
  const sdla_yaml *base = sdla_yaml_find(root, "base");
  if (base) SDLA_TRY(read_base(draft, file, base, error));
  draft.chip->source = file->path;
  draft.chip->name = sdla_path_stem(draft.arena, file->path);
  draft.chip->description = "";
  draft.chip->known_errors = (sdla_known_errors){0};
  reading in = {draft, SDLA_NEW(draft.arena, bool, draft.fields->list.count)};
  SDLA_EACH (entry, root->entries) SDLA_TRY(read_top_entry(&in, *entry, error));
  if (!in.decimal_comma || !in.unsure_point) return SDLA_OK;
  SDLA_TRY_IN(sdla_numeral_refuse_unsure(in.unsure_point->text, sdla_yaml_numeral(in.unsure_point), error), error,
              "%s: beside the decimal comma of '%.40s'", in.unsure_point->place, in.decimal_comma->text);
  return SDLA_OK;
}

static sdla_status apply_setting(sdla_chip_draft draft, const char *setting, const char *origin, sdla_error *error) {
  const char *equals = strchr(setting, '=');
  if (!equals) return SDLA_REFUSE(error, "expected KEY=VALUE, as clock=2GHz");
  sdla_field *field;
  const char *key = sdla_arena_format(draft.arena, "%.*s", (int)strcspn(setting, "= "), setting);
  SDLA_TRY(sdla_chip_draft_find(draft, key, &field, error));
  return sdla_field_set(field, equals + 1, SDLA_USER, "", origin, error);
}

static sdla_status load(sdla_arena *arena, const source *file, const char *const *settings, int setting_count,
                        const sdla_chip **out, sdla_error *error) {
  sdla_chip_draft draft = sdla_chip_draft_create(arena);
  SDLA_TRY(read_source(draft, file, error));
  SDLA_EACH (known, draft.chip->known_errors)
    if (setting_count)
      known->note = sdla_arena_format(arena, "%s%sbefore --set", known->note, *known->note ? ", " : "");
  for (int i = 0; i < setting_count; i++) {
    const char *origin = sdla_arena_format(arena, "--set %s", settings[i]);
    SDLA_TRY_IN(apply_setting(draft, settings[i], origin, error), error, "%s", origin);
  }
  SDLA_TRY(sdla_chip_draft_resolve(draft, error));
  if (!draft.chip->route_count)
    return SDLA_REFUSE(error, "%s: 'routes' is missing; give it, or start from another chip with `base: NAME`",
                       file->path);
  *out = draft.chip;
  return SDLA_OK;
}

sdla_status sdla_chip_load(sdla_arena *arena, const char *name_or_path, const char *const *settings, int setting_count,
                           const sdla_chip **out, sdla_error *error) {
  source file = {0};
  SDLA_TRY(open_source(arena, name_or_path, name_or_path, &file, error));
  return load(arena, &file, settings, setting_count, out, error);
}

sdla_status sdla_chip_parse(sdla_arena *arena, const char *name, const char *yaml, const char *const *settings,
                            int setting_count, const sdla_chip **out, sdla_error *error) {
  source text = {.path = sdla_arena_format(arena, "%s", name), .text = {yaml, strlen(yaml)}};
  return load(arena, &text, settings, setting_count, out, error);
}
