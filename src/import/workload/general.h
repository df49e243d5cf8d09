/* A general workload: operators with ONNX's names and meanings, over named arrays.
 *
 * ONNX files, layer tables, the built-in networks and PyTorch's graphs all become this, and one table of operators
 * (operators.c) turns it into a tensor graph. */
#pragma once

#include "base/json.h"
#include "graph/nd/nd.h"
#include "import/precision.h"

typedef enum { SDLA_REALS, SDLA_INTEGERS, SDLA_TRUTHS } sdla_number_kind;

/* How the host holds a value. */
typedef struct {
  const char *name; /* as NumPy spells it */
  int onnx_number, bytes;
  sdla_number_kind kind;
} sdla_host_type;

/* Both give NULL for a type that is not supported. */
const sdla_host_type *sdla_host_type_named(const char *name);
const sdla_host_type *sdla_host_type_numbered(int64_t onnx_number);
double sdla_host_type_read(const sdla_host_type *type, const void *data, int64_t index);
/* In any type but the 16-bit reals. */
void sdla_host_type_write(const sdla_host_type *type, void *data, int64_t index, double value);

typedef enum {
  SDLA_ARRAY_INPUT,
  SDLA_ARRAY_WEIGHT,
  SDLA_ARRAY_CONSTANT, /* its values take part in the arithmetic on shapes */
} sdla_array_use;

typedef struct {
  const char *name;
  sdla_array_use use;
  const sdla_host_type *type;
  int rank;
  int64_t shape[SDLA_ND_RANK];
  const char *dimensions[SDLA_ND_RANK]; /* the names of an input's axes that have no extent yet */
  const void *data;                     /* dense; NULL where there are no values */
} sdla_general_array;

typedef struct {
  const char *name;
  int64_t value;
  bool used; /* by the workload */
} sdla_dimension;

/* Start from its arena, its name and the batch. */
typedef struct {
  sdla_arena *arena;
  const char *name;
  int64_t batch;
  bool batch_used;
  bool unrolls_convolutions; /* as its graph will */
  SDLA_LIST(sdla_dimension) dimensions;
  int64_t opset;
  SDLA_LIST(sdla_general_array *) arrays;
  json_t *nodes; /* in order, each {op, name, label, inputs, outputs, attributes}; an omitted input is "" */
  SDLA_LIST(const char *) outputs;
  SDLA_LIST(const char *) warnings; /* of its reader */
  const char *host_operator;        /* if not NULL, there is no graph: the caller has run this operator itself */
} sdla_general;

/* Whether MODEL names a general workload, and not a language model. */
bool sdla_general_is_named(const char *name);
/* The names of the built-in ones, and then NULL. */
const char *const *sdla_general_built_in_names(sdla_arena *arena);
void sdla_general_choose(sdla_general *general, const char *dimension, int64_t value);
sdla_status sdla_general_load(sdla_general *general, sdla_error *error);
/* Gives every input's open axes their extents, and refuses a chosen dimension that nothing has. */
sdla_status sdla_general_settle(sdla_general *general, sdla_error *error);

typedef struct {
  const char *name;
  void *data;
  size_t bytes;
} sdla_host_memory;

/* A workload that comes through the C API, with the memory of its arrays and its outputs. */
typedef struct sdla_description {
  const char *text;
  SDLA_LIST(sdla_host_memory) memories;
} sdla_description;

/* In place of sdla_general_load. */
sdla_status sdla_general_read_description(sdla_general *general, const sdla_description *description,
                                          sdla_error *error);
/* Gives NULL if none was lent for the array. */
sdla_status sdla_host_memory_find(const sdla_description *description, const sdla_general_array *array, void **out,
                                  sdla_error *error);

/* An array of the host's, and the part of the graph that it fills or that fills it. */
typedef struct {
  const sdla_general_array *array;
  sdla_nd on_host, on_chip;
} sdla_general_transfer;

typedef struct {
  sdla_graph graph;
  SDLA_LIST(sdla_general_transfer) loads;
  SDLA_LIST(sdla_general_transfer) results; /* in the order of the outputs */
  SDLA_LIST(const char *) warnings;
  int64_t parameters;
} sdla_general_graph;

/* Of a settled workload, which the result borrows. */
sdla_status sdla_general_build(sdla_arena *arena, const sdla_general *general, const sdla_model_formats *formats,
                               sdla_general_graph *out, sdla_error *error);

/* For the readers. */

enum { SDLA_NEWEST_OPSET = 24 };
/* Of axes, sizes or operands. */
enum { SDLA_LONGEST_LIST = 1 << 16 };

sdla_general_array *sdla_general_array_add(sdla_general *general, const char *name, sdla_array_use use,
                                           const char *type, int rank, const int64_t *shape);
/* The chosen value of a dimension, or else the fallback. */
int64_t sdla_general_dimension(sdla_general *general, const char *name, int64_t fallback);
int64_t sdla_general_batch(sdla_general *general);
/* Adds a node with one output, and returns its name. The attributes are members of a JSON object; the inputs end with
 * NULL. */
const char *sdla_general_node_add(sdla_general *general, const char *label, const char *op, const char *attributes,
                                  const char *const *inputs);
#define SDLA_INPUTS(...) ((const char *const[]){__VA_ARGS__, NULL})

sdla_status sdla_general_read_onnx(sdla_general *general, sdla_error *error);
sdla_status sdla_general_read_layers(sdla_general *general, sdla_error *error);

/* One convolution, with an input and weights of its own. */
typedef struct {
  int64_t batch, height, width, channels, filters, taps[2], stride, padding, dilation, groups;
} sdla_convolution_shape;

sdla_status sdla_general_add_convolution(sdla_general *general, const char *label, const sdla_convolution_shape *shape,
                                         sdla_error *error);
