/* Getters for a config's keys, which remember the first fault and the defaults used. */
#include "import/config.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_KEYS = 1 << 16 };

/* The key in lower case, unless the object has that one too. */
static const char *usual_key(sdla_arena *arena, const json_t *object, const json_t *copy, const char *key) {
  if (!strpbrk(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) return key;
  char *lower = sdla_arena_format(arena, "%s", key);
  for (char *at = lower; *at; at++)
    if (*at >= 'A' && *at <= 'Z') *at = (char)(*at - 'A' + 'a');
  return json_object_get(object, lower) || json_object_get(copy, lower) ? key : lower;
}

/* json_copy would pass over a member that it has no memory for. */
static json_t *copy_with_usual_keys(sdla_arena *arena, json_t *object) {
  json_t *copy = sdla_json_keep(arena, json_object()), *value;
  const char *key;
  json_object_foreach (object, key, value)
    if (json_object_set(copy, usual_key(arena, object, copy, key), value) != 0) sdla_arena_exhausted(arena);
  return copy;
}

static sdla_config section_of(sdla_config_file *file, const char *prefix, json_t *object) {
  if (json_object_size(object) > MAX_KEYS) {
    sdla_config_refuse(&(sdla_config){file, prefix}, "keys", "there are more than the limit of %d", MAX_KEYS);
    object = sdla_json_keep(file->arena, json_object());
  }
  return (sdla_config){file, prefix, copy_with_usual_keys(file->arena, object),
                       copy_with_usual_keys(file->arena, object)};
}

sdla_config sdla_config_open(sdla_arena *arena, const char *name, json_t *object) {
  sdla_config_file *file = SDLA_NEW(arena, sdla_config_file, 1);
  file->arena = arena;
  file->name = name;
  return section_of(file, "", object);
}

sdla_status sdla_config_check(const sdla_config *config, sdla_error *error) {
  return config->file->failed ? SDLA_REFUSE(error, "%s", config->file->error.message) : SDLA_OK;
}

void sdla_config_refuse(const sdla_config *config, const char *key, const char *format, ...) {
  sdla_config_file *file = config->file;
  if (file->failed) return;
  file->failed = true;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(file->error.message, sizeof file->error.message, format, arguments);
  va_end(arguments);
  sdla_error_prefix(&file->error, "%s: %s%.100s", file->name, config->prefix, key);
}

static void refuse_value(const sdla_config *config, const char *key, const char *expected) {
  char found[80] = "";
  const json_t *value = json_object_get(config->object, key);
  size_t length = json_dumpb(value, found, sizeof found - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
  if (!length) sdla_arena_exhausted(config->file->arena);
  if (length >= sizeof found)
    snprintf(found, sizeof found, "a long %s",
             json_is_array(value)    ? "list"
             : json_is_object(value) ? "object"
                                     : "text");
  sdla_config_refuse(config, key, "expected %s, not %s", expected, found);
}

json_t *sdla_config_get(const sdla_config *config, const char *key) {
  json_t *value = json_object_get(config->object, key);
  json_object_del(config->unread, key);
  return json_is_null(value) ? NULL : value;
}

bool sdla_config_is_null(const sdla_config *config, const char *key) {
  return !sdla_config_has(config, key) && json_object_get(config->object, key);
}

void sdla_config_require(const sdla_config *config, const char *key) {
  if (!sdla_config_has(config, key)) sdla_config_refuse(config, key, "this key is missing, and has no default");
}

const char *sdla_config_spelling(const sdla_config *config, const char *key, const char *other) {
  const json_t *value = sdla_config_get(config, key), *other_value = sdla_config_get(config, other);
  if (value && other_value && !json_equal(value, other_value))
    sdla_config_refuse(config, key, "it disagrees with %s, which means the same; remove one", other);
  return other_value && !value ? other : key;
}

sdla_config sdla_config_section(const sdla_config *config, const char *key) {
  sdla_arena *arena = config->file->arena;
  json_t *value = sdla_config_get(config, key);
  if (value && !json_is_object(value)) refuse_value(config, key, "an object");
  if (!json_is_object(value)) value = sdla_json_keep(arena, json_object());
  return section_of(config->file, sdla_arena_format(arena, "%s%s.", config->prefix, key), value);
}

static void record_default(const sdla_config *config, const char *key, json_t *value) {
  sdla_config_file *file = config->file;
  sdla_json_keep(file->arena, value);
  const char *name = sdla_arena_format(file->arena, "%s%s", config->prefix, key);
  *SDLA_PUSH(file->arena, file->defaults) = (sdla_config_default){name, value};
}

int64_t sdla_config_integer(const sdla_config *config, const char *key, int64_t fallback, int64_t low, int64_t high) {
  const json_t *value = sdla_config_get(config, key);
  if (!value) {
    record_default(config, key, json_integer(fallback));
    if (fallback >= low && fallback <= high) return fallback;
    sdla_config_refuse(config, key, "it is missing, and its default of %" PRId64 " is out of range", fallback);
    return low;
  }
  double number = json_number_value(value);
  if (json_is_number(value) && number == floor(number) && number >= (double)low && number <= (double)high)
    return (int64_t)number;
  refuse_value(config, key,
               sdla_arena_format(config->file->arena, "a whole number from %" PRId64 " to %" PRId64, low, high));
  return low;
}

double sdla_config_number(const sdla_config *config, const char *key, double fallback, double low, double high) {
  const json_t *value = sdla_config_get(config, key);
  if (!value) {
    record_default(config, key, json_real(fallback));
    return fallback;
  }
  double number = json_number_value(value);
  if (json_is_number(value) && number >= low && number <= high) return number;
  refuse_value(config, key, sdla_arena_format(config->file->arena, "a number from %g to %g", low, high));
  return fallback;
}

bool sdla_config_flag(const sdla_config *config, const char *key, bool fallback) {
  const json_t *value = sdla_config_get(config, key);
  if (json_is_boolean(value)) return json_is_true(value);
  if (value) refuse_value(config, key, "true or false");
  record_default(config, key, json_boolean(fallback));
  return fallback;
}

const char *sdla_config_string(const sdla_config *config, const char *key, const char *fallback) {
  const json_t *value = sdla_config_get(config, key);
  if (json_is_string(value)) return json_string_value(value);
  if (value) refuse_value(config, key, "a string");
  record_default(config, key, json_string(fallback));
  return fallback;
}

int sdla_config_choice(const sdla_config *config, const char *key, const char *fallback, const void *table, int rows,
                       size_t row_bytes) {
  const char *chosen = sdla_config_string(config, key, fallback);
  sdla_text known = {.arena = config->file->arena};
  for (int row = 0; row < rows; row++) {
    const char *name = *(const char *const *)((const char *)table + (size_t)row * row_bytes);
    if (strcasecmp(name, chosen) == 0) return row;
    sdla_text_print(&known, "%s%s", row ? ", " : "", name);
  }
  sdla_config_refuse(config, key, "'%.100s' is not supported; these are: %s", chosen, sdla_text_string(&known));
  return 0;
}

json_t *sdla_config_list(const sdla_config *config, const char *key, int64_t count) {
  json_t *value = sdla_config_get(config, key);
  if (!value || (json_is_array(value) && json_array_size(value) == (size_t)count)) return value;
  refuse_value(config, key, sdla_arena_format(config->file->arena, "a list of %" PRId64 " items", count));
  return NULL;
}
