/* Reads an ONNX file as a general workload. */
#include "import/workload/general.h"
#include "import/workload/wire.h"

#include <limits.h>
#include <math.h>
#include <onnx.pb-c.h>
#include <stdlib.h>
#include <string.h>

/* Real arrays up to this size are scales and bounds, and not weights. */
enum { MOST_CONSTANT_REALS = 8, OLDEST_OPSET = 7 };
/* Linux gives a process 65,530 mappings. */
enum { MOST_DATA_FILES = 1 << 15 };
enum { MOST_NODES = 1 << 19, MOST_ARRAYS = 1 << 19 };

typedef struct {
  sdla_general *general;
  sdla_arena *arena;
  json_t *weights;   /* their names */
  json_t *locations; /* of external data: the number of each one's mapping */
  SDLA_LIST(sdla_bytes) mappings;
  sdla_error *error;
} reader;

static const char *or_empty(const char *text) { return text ? text : ""; }

static void put(const reader *self, json_t *parent, const char *key, json_t *value) {
  if (key ? json_object_set_new_nocheck(parent, key, value) : json_array_append_new(parent, value))
    sdla_arena_exhausted(self->arena);
}

static sdla_status add_array(reader *self, const char *name, int type, size_t rank, sdla_general_array **out) {
  const sdla_host_type *held = sdla_host_type_numbered(type);
  if (!held) return SDLA_REFUSE(self->error, "its type, number %d, is not supported", type);
  if (rank > SDLA_ND_RANK) return SDLA_REFUSE(self->error, "it has %zu axes, and the most is %d", rank, SDLA_ND_RANK);
  *out = sdla_general_array_add(self->general, name, SDLA_ARRAY_INPUT, held->name, 0, NULL);
  (*out)->rank = (int)rank;
  return SDLA_OK;
}

/* Links are followed, so the test is on where the path really leads. A cache of downloads keeps a model and its data as
 * links into one other folder, so the folder of the model's own target counts too. */
static bool is_inside(const char *path, const char *folder) {
  size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 && (path[length] == '/' || length == 1);
}

static const char *folder_of(sdla_arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? sdla_arena_format(arena, "%.*s", (int)sdla_max(1, slash - path), path) : ".";
}

static sdla_status map_external(reader *self, const char *location, sdla_bytes *out) {
  const json_t *number = json_object_get(self->locations, location);
  if (number && self->mappings.items) return *out = self->mappings.items[json_integer_value(number)], SDLA_OK;
  if (self->mappings.count == MOST_DATA_FILES)
    return SDLA_REFUSE(self->error, "the model has more than the limit of %d files of external data; save it with one",
                       MOST_DATA_FILES);
  const char *folder = folder_of(self->arena, self->general->name);
  const char *path = sdla_arena_format(self->arena, "%s/%s", folder, location);
  char real_path[PATH_MAX], real_folder[PATH_MAX], real_model[PATH_MAX];
  bool climbs = *location == '/' || strstr(sdla_arena_format(self->arena, "/%s/", location), "/../");
  if (!climbs &&
      (!realpath(path, real_path) || !realpath(folder, real_folder) || !realpath(self->general->name, real_model)))
    return SDLA_REFUSE(self->error, "its external data, %s, is missing; copy it beside the model", path);
  if (climbs || !(is_inside(real_path, real_folder) || is_inside(real_path, folder_of(self->arena, real_model))))
    return SDLA_REFUSE(self->error, "its external data, %s, is outside the model's folder; move it inside", location);
  put(self, self->locations, location, json_integer(self->mappings.count));
  SDLA_TRY(sdla_file_map(self->arena, path, out, self->error));
  *SDLA_PUSH(self->arena, self->mappings) = *out;
  return SDLA_OK;
}

static sdla_status read_external(reader *self, const Onnx__TensorProto *tensor, size_t bytes, const void **out) {
  const char *location = "";
  unsigned long long offset = 0, length = bytes;
  for (size_t i = 0; i < tensor->n_external_data; i++) {
    const char *key = or_empty(tensor->external_data[i]->key), *value = or_empty(tensor->external_data[i]->value);
    if (strcmp(key, "location") == 0) location = value;
    if (strcmp(key, "offset") == 0) offset = strtoull(value, NULL, 10);
    if (strcmp(key, "length") == 0) length = strtoull(value, NULL, 10);
  }
  sdla_bytes file;
  SDLA_TRY(map_external(self, location, &file));
  if (length != bytes || offset > file.length || bytes > file.length - offset)
    return SDLA_REFUSE(self->error, "%s does not hold its %zu bytes at offset %llu; it may be cut short", location,
                       bytes, offset);
  *out = file.bytes + offset;
  return SDLA_OK;
}

static sdla_status read_values(reader *self, const Onnx__TensorProto *tensor, int64_t count,
                               sdla_general_array *array) {
  size_t size = (size_t)array->type->bytes, bytes = (size_t)sdla_size_multiply(count, (int64_t)size), held;
  bool is_real = array->type->kind == SDLA_REALS;
  if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
    return read_external(self, tensor, bytes, &array->data);
  if (tensor->has_raw_data) {
    array->data = tensor->raw_data.data, held = tensor->raw_data.len;
  } else if (size == 8) {
    array->data = is_real ? (const void *)tensor->double_data : tensor->int64_data;
    held = size * (is_real ? tensor->n_double_data : tensor->n_int64_data);
  } else if (is_real && size == 4) {
    array->data = tensor->float_data, held = size * tensor->n_float_data;
  } else {
    /* Every narrower type is the low bytes of an int32. */
    char *packed = sdla_arena_allocate(self->arena, tensor->n_int32_data + 1, size);
    for (size_t i = 0; i < tensor->n_int32_data; i++) memcpy(packed + i * size, &tensor->int32_data[i], size);
    array->data = packed, held = size * tensor->n_int32_data;
  }
  return held == bytes ? SDLA_OK : SDLA_REFUSE(self->error, "it holds %zu bytes, and its shape needs %zu", held, bytes);
}

static sdla_status read_tensor(reader *self, const char *name, const Onnx__TensorProto *tensor) {
  sdla_general_array *array;
  SDLA_TRY(add_array(self, name, tensor->data_type, tensor->n_dims, &array));
  int64_t count = 1;
  for (int axis = 0; axis < array->rank; axis++) {
    if ((array->shape[axis] = tensor->dims[axis]) < 0) return SDLA_REFUSE(self->error, "an extent is negative");
    count = sdla_size_multiply(count, array->shape[axis]);
  }
  bool is_weight = array->type->kind == SDLA_REALS && count > (array->rank > 1 ? 1 : MOST_CONSTANT_REALS);
  array->use = is_weight ? SDLA_ARRAY_WEIGHT : SDLA_ARRAY_CONSTANT;
  put(self, self->weights, name, json_true());
  return read_values(self, tensor, count, array);
}

static sdla_status read_input(reader *self, const char *name, const Onnx__TypeProto *type) {
  if (!type || type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE || !type->tensor_type->shape)
    return SDLA_REFUSE(self->error, "it is not a tensor of known rank");
  const Onnx__TensorShapeProto *shape = type->tensor_type->shape;
  sdla_general_array *array;
  SDLA_TRY(add_array(self, name, type->tensor_type->elem_type, shape->n_dim, &array));
  for (int axis = 0; axis < array->rank; axis++) {
    const Onnx__TensorShapeProto__Dimension *extent = shape->dim[axis];
    if (extent->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE && extent->dim_value >= 0)
      array->shape[axis] = extent->dim_value;
    else if (extent->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM && *extent->dim_param)
      array->dimensions[axis] = extent->dim_param;
    else
      array->dimensions[axis] = sdla_arena_format(self->arena, "%s.%d", name, axis);
  }
  return SDLA_OK;
}

/* JSON has no infinity, and this becomes one in FP32. */
static json_t *real_of(float value) { return json_real(fmax(-1e308, fmin(value, 1e308))); }

/* The tensor that a Constant spells as a number or a list. */
static Onnx__TensorProto spelled_tensor(const reader *self, Onnx__AttributeProto *attribute) {
  Onnx__TensorProto tensor = ONNX__TENSOR_PROTO__INIT;
  bool is_real = strstr(attribute->name, "float"), is_list = !attribute->has_f && !attribute->has_i;
  tensor.data_type = is_real ? ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT : ONNX__TENSOR_PROTO__DATA_TYPE__INT64;
  tensor.float_data = is_list ? attribute->floats : &attribute->f;
  tensor.int64_data = is_list ? attribute->ints : &attribute->i;
  tensor.n_float_data = is_list ? attribute->n_floats : 1;
  tensor.n_int64_data = is_list ? attribute->n_ints : 1;
  tensor.n_dims = is_list;
  tensor.dims = SDLA_NEW(self->arena, int64_t, 1);
  *tensor.dims = (int64_t)(is_real ? tensor.n_float_data : tensor.n_int64_data);
  return tensor;
}

static sdla_status read_attribute(reader *self, Onnx__AttributeProto *attribute, json_t *attributes) {
  const char *key = or_empty(attribute->name);
  if (attribute->t || strncmp(key, "value_int", 9) == 0 || strncmp(key, "value_float", 11) == 0) {
    const char *name = sdla_arena_format(self->arena, "constant #%d", self->general->arrays.count);
    Onnx__TensorProto tensor = attribute->t ? *attribute->t : spelled_tensor(self, attribute);
    put(self, attributes, "value", json_string(name));
    return read_tensor(self, name, &tensor);
  }
  json_t *value = attribute->has_s
                      ? json_stringn_nocheck(attribute->s.len ? (const char *)attribute->s.data : "", attribute->s.len)
                  : attribute->has_f ? real_of(attribute->f)
                  : attribute->has_i ? json_integer(attribute->i)
                                     : json_array();
  put(self, attributes, key, value);
  if (attribute->n_ints > SDLA_LONGEST_LIST)
    return SDLA_REFUSE(self->error, "the attribute %.80s has %zu numbers, and the limit is %d", key, attribute->n_ints,
                       SDLA_LONGEST_LIST);
  for (size_t i = 0; json_is_array(value) && i < attribute->n_ints; i++)
    put(self, value, NULL, json_integer(attribute->ints[i]));
  return SDLA_OK;
}

static bool is_standard(const char *domain) { return !*or_empty(domain) || strcmp(domain, "ai.onnx") == 0; }

static sdla_status read_node(reader *self, const Onnx__NodeProto *node, size_t number) {
  json_t *entry = json_pack("{s[] s[] s{}}", "inputs", "outputs", "attributes");
  put(self, self->general->nodes, NULL, entry);
  const char *op = or_empty(node->op_type);
  const char *name = *or_empty(node->name) ? node->name : sdla_arena_format(self->arena, "#%zu", number);
  if (!is_standard(node->domain)) op = sdla_arena_format(self->arena, "%s.%s", node->domain, op);
  put(self, entry, "op", json_string_nocheck(op));
  put(self, entry, "name", json_string_nocheck(name));
  if (node->n_input + node->n_output > SDLA_LONGEST_LIST)
    return SDLA_REFUSE(self->error, "node '%.200s' has more than the limit of %d inputs and outputs", name,
                       SDLA_LONGEST_LIST);
  for (size_t i = 0; i < node->n_input; i++)
    put(self, json_object_get(entry, "inputs"), NULL, json_string_nocheck(node->input[i]));
  for (size_t i = 0; i < node->n_output; i++)
    put(self, json_object_get(entry, "outputs"), NULL, json_string_nocheck(node->output[i]));
  for (size_t i = 0; i < node->n_attribute; i++)
    SDLA_TRY_IN(read_attribute(self, node->attribute[i], json_object_get(entry, "attributes")), self->error,
                "node '%.200s'", name);
  return SDLA_OK;
}

static sdla_status read_model(reader *self, const Onnx__ModelProto *model) {
  sdla_general *general = self->general;
  if (!model || !model->graph)
    return SDLA_REFUSE(self->error, "this is not an ONNX model, or it is cut short; export or download it again");
  for (size_t i = 0; i < model->n_opset_import; i++)
    if (is_standard(model->opset_import[i]->domain)) general->opset = model->opset_import[i]->version;
  if (general->opset < OLDEST_OPSET)
    return SDLA_REFUSE(self->error, "opset %lld is too old; convert the model to opset %d or later",
                       (long long)general->opset, OLDEST_OPSET);
  const Onnx__GraphProto *graph = model->graph;
  if (graph->n_node > MOST_NODES)
    return SDLA_REFUSE(self->error, "it has %zu nodes, and the limit is %d", graph->n_node, MOST_NODES);
  if (graph->n_initializer + graph->n_input + graph->n_output > MOST_ARRAYS)
    return SDLA_REFUSE(self->error, "it has more than the limit of %d initializers, inputs and outputs", MOST_ARRAYS);
  for (size_t i = 0; i < graph->n_initializer; i++) {
    const char *name = or_empty(graph->initializer[i]->name);
    SDLA_TRY_IN(read_tensor(self, name, graph->initializer[i]), self->error, "initializer '%.200s'", name);
  }
  for (size_t i = 0; i < graph->n_input; i++) {
    const char *name = or_empty(graph->input[i]->name);
    if (!json_object_get(self->weights, name))
      SDLA_TRY_IN(read_input(self, name, graph->input[i]->type), self->error, "input '%.200s'", name);
  }
  for (size_t i = 0; i < graph->n_node; i++) SDLA_TRY(read_node(self, graph->node[i], i));
  for (size_t i = 0; i < graph->n_output; i++)
    *SDLA_PUSH(self->arena, general->outputs) = or_empty(graph->output[i]->name);
  return SDLA_OK;
}

sdla_status sdla_general_read_onnx(sdla_general *general, sdla_error *error) {
  sdla_arena *arena = general->arena;
  sdla_bytes file;
  SDLA_TRY(sdla_file_map(arena, general->name, &file, error));
  reader self = {general, arena, sdla_json_keep(arena, json_object()), sdla_json_keep(arena, json_object()),
                 .error = error};
  general->nodes = sdla_json_keep(arena, json_array());
  const ProtobufCMessage *model;
  SDLA_TRY_IN(sdla_wire_unpack(arena, &onnx__model_proto__descriptor, file, &model, error), error, "%s", general->name);
  SDLA_TRY_IN(read_model(&self, (const Onnx__ModelProto *)model), error, "%s", general->name);
  return SDLA_OK;
}
