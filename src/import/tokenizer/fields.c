#include "import/tokenizer/fields.h"

#include "import/tokenizer/unicode.h"

#include <stdio.h>

json_t *sdla_field_find(const json_t *object, const char *key) {
  json_t *value = json_object_get(object, key);
  return json_is_null(value) ? NULL : value;
}

sdla_status sdla_field_flag(const json_t *object, const char *key, bool *value, sdla_error *error) {
  const json_t *field = sdla_field_find(object, key);
  if (!field) return SDLA_OK;
  if (!json_is_boolean(field)) return SDLA_REFUSE(error, "\"%s\" must be true or false", key);
  *value = json_is_true(field);
  return SDLA_OK;
}

sdla_status sdla_field_count(const json_t *object, const char *key, int32_t *value, sdla_error *error) {
  const json_t *field = sdla_field_find(object, key);
  if (!field) return SDLA_OK;
  if (!json_is_integer(field) || json_integer_value(field) < 0 || json_integer_value(field) > INT32_MAX)
    return SDLA_REFUSE(error, "\"%s\" must be a whole number, zero or more", key);
  *value = (int32_t)json_integer_value(field);
  return SDLA_OK;
}

sdla_status sdla_field_string(sdla_arena *arena, const json_t *object, const char *key, sdla_bytes *value,
                              sdla_error *error) {
  const json_t *field = sdla_field_find(object, key);
  if (!field && value->bytes) return SDLA_OK;
  if (!json_is_string(field)) return SDLA_REFUSE(error, "\"%s\" must be a string", key);
  *value = sdla_bytes_of_json(field);
  value->bytes = sdla_arena_copy(arena, value->bytes, value->length + 1, 1);
  return SDLA_OK;
}

sdla_status sdla_field_character(sdla_arena *arena, const json_t *object, const char *key, sdla_bytes *value,
                                 sdla_error *error) {
  SDLA_TRY(sdla_field_string(arena, object, key, value, error));
  size_t end = 0;
  if (value->length) sdla_utf8_next(*value, &end);
  return end && end == value->length ? SDLA_OK : SDLA_REFUSE(error, "\"%s\" must be one character", key);
}

sdla_status sdla_field_choice(const json_t *object, const char *key, const char *const *names, int *value,
                              sdla_error *error) {
  const json_t *field = sdla_field_find(object, key);
  if (!field && *value >= 0) return SDLA_OK;
  if (!json_is_string(field)) return SDLA_REFUSE(error, "\"%s\" must be a string", key);
  char supported[256] = "";
  for (int i = 0; names[i]; i++) {
    if (strcmp(names[i], json_string_value(field)) == 0) return *value = i, SDLA_OK;
    size_t used = strlen(supported);
    snprintf(supported + used, sizeof supported - used, "%s%s", i ? ", " : "", names[i]);
  }
  return SDLA_REFUSE(error, "the %s \"%.80s\" is not supported (supported: %s)", key, json_string_value(field),
                     supported);
}

/* Sequences count as steps, which bounds their nesting too. */
static sdla_status read_steps(sdla_arena *arena, const sdla_step_reader *reader, const json_t *description, void *stage,
                              int *count, sdla_error *error) {
  enum { MOST_STEPS = 256 };
  if (++*count > MOST_STEPS) return SDLA_REFUSE(error, "more than the limit of %d steps", MOST_STEPS);
  const char *name = json_string_value(json_object_get(description, "type"));
  if (name && strcmp(name, "Sequence") == 0) {
    const json_t *members = json_object_get(description, reader->sequence_key);
    if (!json_is_array(members)) return SDLA_REFUSE(error, "Sequence: \"%s\" must be a list", reader->sequence_key);
    for (size_t i = 0; i < json_array_size(members); i++)
      SDLA_TRY(read_steps(arena, reader, json_array_get(members, i), stage, count, error));
    return SDLA_OK;
  }
  int type = -1;
  SDLA_TRY(sdla_field_choice(description, "type", reader->types, &type, error));
  SDLA_TRY_IN(reader->add(arena, stage, type, description, error), error, "%s", reader->types[type]);
  return SDLA_OK;
}

sdla_status sdla_steps_read(sdla_arena *arena, const sdla_step_reader *reader, const json_t *description, void *stage,
                            sdla_error *error) {
  return description ? read_steps(arena, reader, description, stage, &(int){0}, error) : SDLA_OK;
}
