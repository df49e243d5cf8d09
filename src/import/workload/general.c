/* Finding a general workload, and its dimensions. */
#include "import/workload/general.h"

#include "base/text.h"
#include "import/workload/networks.h"

#include <string.h>
#include <strings.h>

typedef struct {
  const char *name;
  sdla_status (*read)(sdla_general *general, sdla_error *error);
} reader;

static const reader files[] = {{".onnx", sdla_general_read_onnx},
                               {".csv", sdla_general_read_layers},
                               {".tsv", sdla_general_read_layers},
                               {".csv.gz", sdla_general_read_layers},
                               {".tsv.gz", sdla_general_read_layers}};

static const reader built_in[] = {
    {"resnet-50", sdla_network_resnet}, {"mobilenet-v1", sdla_network_mobilenet},
    {"gcn", sdla_network_gcn},          {"diffusion-unet", sdla_network_unet},
    {"dit-xl", sdla_network_dit},
};

static const reader *reader_of(const char *name) {
  for (int i = 0; i < SDLA_COUNT(files); i++) {
    size_t length = strlen(name), ending = strlen(files[i].name);
    if (length >= ending && strcasecmp(name + length - ending, files[i].name) == 0) return &files[i];
  }
  for (int i = 0; i < SDLA_COUNT(built_in); i++)
    if (strcasecmp(name, built_in[i].name) == 0) return &built_in[i];
  return NULL;
}

bool sdla_general_is_named(const char *name) { return reader_of(name) != NULL; }

const char *const *sdla_general_built_in_names(sdla_arena *arena) {
  const char **names = SDLA_NEW(arena, const char *, SDLA_COUNT(built_in) + 1);
  for (int i = 0; i < SDLA_COUNT(built_in); i++) names[i] = built_in[i].name;
  return names;
}

sdla_status sdla_general_load(sdla_general *general, sdla_error *error) {
  return reader_of(general->name)->read(general, error);
}

static sdla_dimension *find_dimension(const sdla_general *general, const char *name) {
  SDLA_EACH (dimension, general->dimensions)
    if (strcmp(dimension->name, name) == 0) return dimension;
  return NULL;
}

void sdla_general_choose(sdla_general *general, const char *dimension, int64_t value) {
  sdla_dimension *entry = find_dimension(general, dimension);
  if (!entry) entry = SDLA_PUSH(general->arena, general->dimensions);
  *entry = (sdla_dimension){dimension, value};
}

int64_t sdla_general_dimension(sdla_general *general, const char *name, int64_t fallback) {
  if (!find_dimension(general, name)) sdla_general_choose(general, name, fallback);
  sdla_dimension *dimension = find_dimension(general, name);
  dimension->used = true;
  return dimension->value;
}

int64_t sdla_general_batch(sdla_general *general) {
  general->batch_used = true;
  return general->batch;
}

static sdla_status check_dimensions(const sdla_general *general, sdla_error *error) {
  sdla_text known = {.arena = general->arena}, open = {.arena = general->arena};
  SDLA_EACH (dimension, general->dimensions) {
    if (dimension->used) sdla_text_print(&known, "%s%s", known.length ? ", " : "; it has ", dimension->name);
    if (dimension->used && !dimension->value) sdla_text_print(&open, " --dim %s=N", dimension->name);
  }
  SDLA_EACH (dimension, general->dimensions)
    if (!dimension->used)
      return SDLA_REFUSE(error, "%s has no dimension '%s'%s", general->name, dimension->name,
                         known.length ? sdla_text_string(&known) : ": its shapes are fixed");
  if (open.length)
    return SDLA_REFUSE(error, "%s has dynamic dimensions; give%s", general->name, sdla_text_string(&open));
  return SDLA_OK;
}

sdla_status sdla_general_settle(sdla_general *general, sdla_error *error) {
  enum { MOST_DIMENSIONS = 1 << 12 };
  bool first = true;
  SDLA_EACH (each, general->arrays) {
    sdla_general_array *array = *each;
    for (int axis = 0; axis < array->rank; axis++) {
      const char *name = array->dimensions[axis];
      if (!name) continue;
      bool is_batch = (first && axis == 0) || strcasestr(name, "batch");
      array->shape[axis] = sdla_general_dimension(
          general, name, is_batch && !find_dimension(general, name) ? sdla_general_batch(general) : 0);
    }
    if (general->dimensions.count > MOST_DIMENSIONS)
      return SDLA_REFUSE(error, "%s has more than the limit of %d dynamic dimensions", general->name, MOST_DIMENSIONS);
    first &= array->use != SDLA_ARRAY_INPUT;
  }
  return check_dimensions(general, error);
}

sdla_general_array *sdla_general_array_add(sdla_general *general, const char *name, sdla_array_use use,
                                           const char *type, int rank, const int64_t *shape) {
  sdla_general_array *array = SDLA_NEW(general->arena, sdla_general_array, 1);
  if (!name) name = sdla_arena_format(general->arena, "array%d", general->arrays.count);
  *array = (sdla_general_array){name, use, sdla_host_type_named(type), rank};
  for (int axis = 0; axis < rank; axis++) array->shape[axis] = shape[axis];
  return *SDLA_PUSH(general->arena, general->arrays) = array;
}

const char *sdla_general_node_add(sdla_general *general, const char *label, const char *op, const char *attributes,
                                  const char *const *inputs) {
  sdla_arena *arena = general->arena;
  if (!general->nodes) general->nodes = sdla_json_keep(arena, json_array());
  const char *name = sdla_arena_format(arena, "value%zu", json_array_size(general->nodes));
  json_t *node =
      json_pack("{ss ss so s[] s[s] so}", "op", op, "name", name, "label", json_string_nocheck(label), "inputs",
                "outputs", name, "attributes", json_loads(sdla_arena_format(arena, "{%s}", attributes), 0, NULL));
  if (json_array_append_new(general->nodes, node)) sdla_arena_exhausted(arena);
  for (; *inputs; inputs++)
    if (json_array_append_new(json_object_get(node, "inputs"), json_string_nocheck(*inputs)))
      sdla_arena_exhausted(arena);
  return name;
}
