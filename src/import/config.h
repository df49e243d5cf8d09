/* Typed, range-checked reading of a Hugging Face config.
 *
 * The first fault is kept, and the getters go on giving values in range, so that a family reads as a plain list of its
 * keys and is checked once, at the end. A key that is absent or null takes its default. Keys and
 * choices may be in any letter case. */
#pragma once

#include "base/json.h"

typedef struct {
  const char *key;
  json_t *value;
} sdla_config_default;

/* What the sections of one file share. */
typedef struct {
  sdla_arena *arena;
  const char *name;
  SDLA_LIST(sdla_config_default) defaults; /* those that were used */
  bool failed;
  sdla_error error;
} sdla_config_file;

typedef struct {
  sdla_config_file *file;
  const char *prefix; /* of its keys in messages, as "text_config." */
  json_t *object;
  json_t *unread; /* the keys that nothing has asked for */
} sdla_config;

sdla_config sdla_config_open(sdla_arena *arena, const char *name, json_t *object);
/* The object under a key, or an empty one. */
sdla_config sdla_config_section(const sdla_config *config, const char *key);
/* The first fault in any section of the file. */
sdla_status sdla_config_check(const sdla_config *config, sdla_error *error);

/* Records a fault. The file and the key are put before the cause. */
void sdla_config_refuse(const sdla_config *config, const char *key, const char *format, ...) SDLA_PRINTF(3);

/* NULL if absent or null. */
json_t *sdla_config_get(const sdla_config *config, const char *key);
static inline bool sdla_config_has(const sdla_config *config, const char *key) { return sdla_config_get(config, key); }
bool sdla_config_is_null(const sdla_config *config, const char *key);
void sdla_config_require(const sdla_config *config, const char *key);
/* For a key with two spellings: `other` if only that is present. Both with different values is a fault. */
const char *sdla_config_spelling(const sdla_config *config, const char *key, const char *other);

int64_t sdla_config_integer(const sdla_config *config, const char *key, int64_t fallback, int64_t low, int64_t high);
double sdla_config_number(const sdla_config *config, const char *key, double fallback, double low, double high);
bool sdla_config_flag(const sdla_config *config, const char *key, bool fallback);
const char *sdla_config_string(const sdla_config *config, const char *key, const char *fallback);
/* Finds a string among the rows of a table, each of which starts with its name. Gives the row's number. */
int sdla_config_choice(const sdla_config *config, const char *key, const char *fallback, const void *table, int rows,
                       size_t row_bytes);
#define SDLA_CONFIG_CHOICE(config, key, fallback, table)                                                               \
  sdla_config_choice((config), (key), (fallback), (table), SDLA_COUNT(table), sizeof((table)[0]))
/* A list of exactly `count` items, or NULL. */
json_t *sdla_config_list(const sdla_config *config, const char *key, int64_t count);
