/* What the operators of a general workload are written with. */
#pragma once

#include "import/workload/general.h"

#include <setjmp.h>

/* Arithmetic on constants is done at import, up to this many values. */
enum { SDLA_MOST_FOLDED = 1 << 22 };

/* A view of an array that is still the host's, if there is a source, or else of a tensor. A weight stays the host's
 * until an operator reads it, and is then stored in the layout and the format which suit that operator. Only a constant
 * may be empty. */
typedef struct {
  sdla_nd x;
  const sdla_general_array *source;
  sdla_number_kind kind;
} sdla_item;

typedef struct sdla_general_operator sdla_general_operator;

typedef struct {
  sdla_arena *arena;
  const sdla_general *general;
  const sdla_model_formats *formats;
  sdla_general_graph *out;
  int64_t opset;
  json_t *numbers; /* of the items, by name */
  SDLA_LIST(sdla_item) items;
  json_t *loaded;  /* the number of each load, by what it holds */
  int64_t folded;  /* values of constants that were made or read */
  bool *keep_used; /* by rule */

  const json_t *node;
  const sdla_general_operator *row;
  const char *label;
  int input_count, output_count;

  /* Arenas own everything, so a refusal can leave from any depth. */
  jmp_buf refusal;
  sdla_error *error;
} sdla_importer;

struct sdla_general_operator {
  const char *name;
  sdla_item (*build)(sdla_importer *b); /* gives the first output */
  int inputs;                           /* that it must have */
  int variant;
  const char *formula; /* see formula.c */
};

/* NULL if there is none. */
const sdla_general_operator *sdla_general_operator_find(const char *name);
bool sdla_general_attribute_is_known(sdla_arena *arena, const char *name);

/* The node (build.c). */

_Noreturn void sdla_importer_refuse(sdla_importer *b, const char *format, ...) SDLA_PRINTF(2);
#define SDLA_REQUIRE(b, condition, ...) ((condition) ? (void)0 : sdla_importer_refuse((b), __VA_ARGS__))
void sdla_importer_warn(sdla_importer *b, const char *warning);

bool sdla_has_operand(const sdla_importer *b, int index);
sdla_item sdla_operand_item(sdla_importer *b, int index);
sdla_item sdla_named_item(sdla_importer *b, const char *name);
/* Names an output after the first. */
void sdla_importer_give(sdla_importer *b, int index, sdla_item item);
double sdla_attribute_real(const sdla_importer *b, const char *name, double fallback);
int64_t sdla_attribute(const sdla_importer *b, const char *name, int64_t fallback);
const char *sdla_attribute_text(const sdla_importer *b, const char *name, const char *fallback);

typedef struct {
  int count;
  int64_t *values;
} sdla_whole_list;

/* From the attribute, or else from a constant input, since opsets differ in which they use; empty without either. */
sdla_whole_list sdla_list_of(sdla_importer *b, const char *attribute, int operand);
/* Counts a negative axis from the end. */
int sdla_axis_of(sdla_importer *b, int64_t axis, int rank);

/* Items (items.c). */

static inline bool sdla_item_is_known(const sdla_item *item) {
  return item->source && item->source->use == SDLA_ARRAY_CONSTANT;
}
const char *sdla_extents_text(sdla_arena *arena, const sdla_nd *x);
/* A dense view of no tensor. It refuses a shape that is too large. */
sdla_nd sdla_shape_checked(sdla_importer *b, int rank, const int64_t *shape);
sdla_item sdla_item_of_array(sdla_importer *b, const sdla_general_array *array);
/* Counts work on constants against the limit for the whole import. */
void sdla_importer_count_folded(sdla_importer *b, int64_t values);
/* A new constant, and its values to fill in. */
double *sdla_item_constant(sdla_importer *b, sdla_number_kind kind, int rank, const int64_t *shape, sdla_item *out);
sdla_item sdla_item_scalar(sdla_importer *b, sdla_number_kind kind, double value);
/* A constant's value, counted with the last axis fastest. */
double sdla_item_at(const sdla_item *item, int64_t index);
double sdla_item_number(sdla_importer *b, sdla_item item);

/* For results of this kind. */
sdla_nd_operator sdla_importer_operator(const sdla_importer *b, sdla_number_kind kind);
/* Puts it on the chip, if it is not there; then it is dense, in that format. */
sdla_nd sdla_item_place_as(sdla_importer *b, sdla_item item, sdla_format format);
sdla_nd sdla_item_place(sdla_importer *b, sdla_item item);
static inline sdla_item sdla_reals(sdla_nd x) { return (sdla_item){.x = x}; }

sdla_item sdla_item_reshape(sdla_importer *b, sdla_item item, int rank, const int64_t *shape);
sdla_item sdla_item_broadcast(sdla_importer *b, sdla_item item, const sdla_nd *shape);
sdla_item sdla_item_move_axis(sdla_item item, int from, int to);
/* One value for each channel, shaped to broadcast along axis 1 of x. */
sdla_item sdla_item_by_channel(sdla_importer *b, sdla_item item, const sdla_nd *x);

/* The formula's x, y, z, u and v are the items, which broadcast (formula.c). */
sdla_item sdla_formula(sdla_importer *b, sdla_number_kind kind, const char *formula, int count, const sdla_item *items);
#define SDLA_FORMULA(b, kind, formula, ...)                                                                            \
  sdla_formula((b), (kind), (formula), SDLA_COUNT(((const sdla_item[]){__VA_ARGS__})), (const sdla_item[]){__VA_ARGS__})

/* Shared among the operators. */

/* 0, 1, 2 and so on along one axis of an array of this rank. */
sdla_item sdla_item_counting(sdla_importer *b, int rank, int axis, int64_t count);
sdla_item sdla_item_take(sdla_importer *b, sdla_item x, int axis, sdla_item ids);
sdla_item sdla_item_multiply(sdla_importer *b, sdla_item left, sdla_item right);
/* The format of a product's matrix or filters, and of its other operand. */
sdla_format sdla_weight_format(sdla_importer *b, const sdla_item *weights);
sdla_nd sdla_item_place_narrowed(sdla_importer *b, sdla_item x);

/* The operators, by file. */

typedef sdla_item sdla_build_function(sdla_importer *b);
/* A variant of sdla_build_formula. */
enum { SDLA_LIKE_INPUTS, SDLA_GIVES_REALS, SDLA_GIVES_TRUTHS };
/* formula.c */
sdla_build_function sdla_build_formula, sdla_build_chain, sdla_build_divide, sdla_build_modulo, sdla_build_power,
    sdla_build_clip, sdla_build_gelu, sdla_build_cast;
/* layout.c */
sdla_build_function sdla_build_identity, sdla_build_constant, sdla_build_filled, sdla_build_shape, sdla_build_range,
    sdla_build_reshape, sdla_build_flatten, sdla_build_squeeze, sdla_build_unsqueeze, sdla_build_transpose,
    sdla_build_expand, sdla_build_slice, sdla_build_split, sdla_build_concatenate, sdla_build_tile;
/* indexing.c */
sdla_build_function sdla_build_gather, sdla_build_gather_elements, sdla_build_gather_nd, sdla_build_scatter_elements,
    sdla_build_scatter_nd, sdla_build_pad, sdla_build_triangle, sdla_build_running_sum, sdla_build_resize;
/* products.c, attention.c, images.c */
sdla_build_function sdla_build_matmul, sdla_build_gemm, sdla_build_attention, sdla_build_convolution,
    sdla_build_transposed_convolution, sdla_build_pool;
/* reductions.c */
sdla_build_function sdla_build_reduce, sdla_build_global_pool, sdla_build_extreme_place, sdla_build_softmax,
    sdla_build_layer_norm, sdla_build_group_norm, sdla_build_batch_norm;
