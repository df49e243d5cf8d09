/* YAML as a tree whose nodes know where they stood. */
#pragma once

#include "base/file.h"
#include "base/numeral.h"

typedef enum { SDLA_YAML_SCALAR, SDLA_YAML_SEQUENCE, SDLA_YAML_MAPPING } sdla_yaml_kind;

typedef struct sdla_yaml sdla_yaml;

typedef struct {
  const sdla_yaml *key; /* a scalar; NULL in a sequence */
  const sdla_yaml *value;
} sdla_yaml_entry;

struct sdla_yaml {
  sdla_yaml_kind kind;
  const char *place; /* "file:line:column" */
  const char *text;  /* empty unless it is a scalar */
  SDLA_LIST(sdla_yaml_entry) entries;
};

/* Reads one document. Duplicate keys are refused, and so is a tree that is too deep or large with its aliases
 * expanded. */
sdla_status sdla_yaml_parse(sdla_arena *arena, const char *name, sdla_bytes text, const sdla_yaml **out,
                            sdla_error *error);

/* The text of a file as a person saved it, ready to be parsed. */
sdla_status sdla_yaml_read_file(sdla_arena *arena, const char *path, sdla_bytes *out, sdla_error *error);

/* How the number that starts the node's text is spelled. */
sdla_numeral sdla_yaml_numeral(const sdla_yaml *node);
/* The node's text; where that starts with a number, with a decimal point and no groups. The message gives no place. */
sdla_status sdla_yaml_plain_number(sdla_arena *arena, const sdla_yaml *node, const char **out, sdla_error *error);
/* One without a unit. The key is for the message. */
sdla_status sdla_yaml_number(sdla_arena *arena, const sdla_yaml *node, const char *key, double *out, sdla_error *error);

/* The value under a mapping's key, in any letter case, or NULL. */
const sdla_yaml *sdla_yaml_find(const sdla_yaml *mapping, const char *key);
/* Refuses a mapping with a key that is not in `keys`, which ends with NULL. */
sdla_status sdla_yaml_check_keys(sdla_arena *arena, const sdla_yaml *mapping, const char *const *keys,
                                 sdla_error *error);
/* Refuses a `format_version` past the latest. The key is optional. */
sdla_status sdla_yaml_check_version(const sdla_yaml *root, int latest, sdla_error *error);
