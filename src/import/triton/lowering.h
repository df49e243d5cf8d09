/* Lowering Triton IR to kernel IR, by running its operations on symbolic values. One program is one tile's work.
 *
 * Integers stay with the control processor for as long as they are affine, and masks for as long as they are boxes:
 * that is what turns loads and stores into DMA. All else is a node, an expression that waits to be fused into a vector
 * instruction. Only this folder includes this header, so its names go without the library's prefix. */
#pragma once

#include "import/triton/text.h"
#include "import/triton/triton.h"

#include <setjmp.h>

/* The vector unit computes in FP32, which holds integers up to this. */
enum { TTIR_EXACT = 1 << 24 };

#define TTIR_EACH_AXIS(axis)                                                                                           \
  for (int axis = 0; (axis) < SDLA_MAX_RANK; (axis)++) /* NOLINT(bugprone-macro-parentheses) */

/* Besides the terms of an expression, in which an input stands for a buffer. */
#define TTIR_ROUNDED SDLA_TERM_KIND_COUNT

typedef struct ttir_node ttir_node;
struct ttir_node {
  sdla_term_kind kind;
  ttir_node *operands[3];
  int64_t shape[SDLA_MAX_RANK]; /* 1 along an axis on which it does not depend */
  bool exact;                   /* an integer that could be too large for FP32, which is then a warning */
  float constant;
  sdla_integer scalar;
  int axis;           /* of an index */
  sdla_format format; /* of a buffer, or that it is rounded to */
  /* A buffer is a box of a tensor in the tile's SRAM. */
  int32_t tensor;
  int places[SDLA_MAX_RANK];          /* the tensor's axis for each of the node's, or -1 */
  sdla_integer starts[SDLA_MAX_RANK]; /* by the tensor's axis */
  /* Of the latest walk to reach it. */
  int64_t walk;
  int term;
  ttir_node *copy;
};

typedef struct {
  sdla_integer stride;
  sdla_integer start; /* with a modulus, index i stands for (start + i) % modulus */
  int64_t modulus;
  bool bounded; /* a mask is false outside low to high */
  sdla_integer low, high;
} ttir_axis;

/* A real number is its node. An integer, or a pointer's offset, is base + each stride times its index + scale times the
 * node, if there is one. A mask is true where its base, its bounds and any node are. */
typedef struct ttir_value {
  sdla_ttir_type type;
  sdla_integer base;
  ttir_axis axes[SDLA_MAX_RANK]; /* of a descriptor: its tensor's strides, and its extents as `high` */
  ttir_node *node;
  int64_t scale;
  int32_t array;                    /* that a pointer points into */
  bool owned;                       /* no other value reads its buffer */
  bool punned;                      /* an integer made of the bits of the real number that is its node */
  const struct ttir_value *address; /* that it was loaded from, or NULL */
} ttir_value;

/* What a pointer argument points to. */
typedef struct {
  const char *name;
  sdla_format format;
  int64_t count;
  bool written;
  /* dot_scaled makes one buffer of an array of codes and the array of their scales. */
  const char *scales;
  bool is_scales;
  int32_t tensor;
} ttir_array;

/* A parameter through which DMA reaches an array. Its first axis is the offset. */
typedef struct {
  int32_t array, tensor;
  int rank;
  int64_t shape[SDLA_MAX_RANK], strides[SDLA_MAX_RANK];
} ttir_window;

typedef struct {
  sdla_arena *arena;
  sdla_error *error;
  jmp_buf refusal;
  const char *path, *text, *source_text;
  const sdla_chip *chip;
  sdla_ttir_module module;
  int64_t grid[3], load_stages, other_stages;

  /* Parameters come first, and only lowering finds them all. So it runs until it has learnt nothing. */
  SDLA_LIST(ttir_array) arrays;
  SDLA_LIST(ttir_window) windows;
  bool serial; /* programs take turns on one tile */
  bool learnt;

  sdla_ir *ir;
  const ttir_value **values;            /* by definition */
  const sdla_ttir_operation *operation; /* the present one */
  sdla_integer program_ids[3];
  int64_t walks, effort;
} ttir_lowering;

typedef SDLA_LIST(ttir_value) ttir_values;

/* A list of these ends with one without a name. */
typedef struct {
  const char *name;
  void (*lower)(ttir_lowering *self, int variant);
  int variant;
} ttir_rule;

extern const ttir_rule ttir_real_rules[], ttir_arithmetic_rules[], ttir_shape_rules[], ttir_memory_rules[],
    ttir_atomic_rules[], ttir_product_rules[], ttir_reduction_rules[], ttir_control_rules[];

/* operations.c */

/* NULL if there is none. */
const ttir_rule *ttir_rule_for(const char *name);
/* Blames the present operation, and leaves for the importer's entry. */
_Noreturn void ttir_refuse(ttir_lowering *self, const char *format, ...) SDLA_PRINTF(2);
ttir_value ttir_operand(ttir_lowering *self, int number);
/* From the first, to the last. */
ttir_values ttir_operands(ttir_lowering *self, int first);
/* Refuses operands whose shapes differ. */
void ttir_require_alike(ttir_lowering *self, const ttir_value *a, const ttir_value *b);
void ttir_result(ttir_lowering *self, int number, ttir_value value);
sdla_ttir_type ttir_type(ttir_lowering *self, const char *text);
sdla_ttir_type ttir_result_type(ttir_lowering *self);
/* The operation's text after a word, which must be there. */
const char *ttir_after(ttir_lowering *self, const char *word);
/* Its `axis` attribute among the four, for a value of a rank. */
int ttir_axis_attribute(ttir_lowering *self, int rank);
/* Of the first block of one of the operation's regions. */
const sdla_ttir_block *ttir_region(ttir_lowering *self, int number);
/* Lowers a block, and gives what it yields. */
ttir_values ttir_run(ttir_lowering *self, const sdla_ttir_block *block, ttir_values arguments);
/* Before opening a loop or a branch. */
void ttir_require_depth(ttir_lowering *self);
sdla_integer ttir_loop(ttir_lowering *self, sdla_integer count);

static inline sdla_integer ttir_apply(ttir_lowering *self, sdla_operation_kind kind, sdla_integer a, sdla_integer b) {
  return sdla_integer_apply(&self->ir->integers, kind, a, b);
}
static inline sdla_integer ttir_with(ttir_lowering *self, sdla_operation_kind kind, sdla_integer a, int64_t constant) {
  return sdla_integer_with(&self->ir->integers, kind, a, constant);
}
static inline sdla_integer_node ttir_bounds(const ttir_lowering *self, sdla_integer integer) {
  return self->ir->integers.nodes.items[integer];
}
static inline bool ttir_is_constant(const ttir_lowering *self, sdla_integer integer) {
  return ttir_bounds(self, integer).kind == SDLA_INTEGER_CONSTANT;
}

/* nodes.c */

ttir_node *ttir_constant(ttir_lowering *self, float constant);
ttir_node *ttir_scalar(ttir_lowering *self, sdla_integer integer);
ttir_node *ttir_index(ttir_lowering *self, int axis, int64_t extent);
/* Unused operands are NULL. Those that would make the expression too large are computed first. */
ttir_node *ttir_term(ttir_lowering *self, sdla_term_kind kind, ttir_node *a, ttir_node *b, ttir_node *c);
static inline ttir_node *ttir_unary(ttir_lowering *self, sdla_term_kind kind, ttir_node *a) {
  return ttir_term(self, kind, a, NULL, NULL);
}
static inline ttir_node *ttir_binary(ttir_lowering *self, sdla_term_kind kind, ttir_node *a, ttir_node *b) {
  return ttir_term(self, kind, a, b, NULL);
}
static inline ttir_node *ttir_by(ttir_lowering *self, sdla_term_kind kind, ttir_node *a, float constant) {
  return ttir_binary(self, kind, a, ttir_constant(self, constant));
}
/* Arithmetic on integers. */
ttir_node *ttir_exact(ttir_lowering *self, sdla_term_kind kind, ttir_node *a, ttir_node *b);
/* For a use that lets the node's last step round. */
ttir_node *ttir_inexact(ttir_lowering *self, const ttir_node *node);
ttir_node *ttir_rounded(ttir_lowering *self, ttir_node *node, sdla_format format);
/* Towards zero, and downwards. */
ttir_node *ttir_truncated(ttir_lowering *self, ttir_node *node);
ttir_node *ttir_floor(ttir_lowering *self, ttir_node *node);
/* Axis a becomes axis to[a]. One of extent 1 may go nowhere, as -1. */
ttir_node *ttir_moved(ttir_lowering *self, ttir_node *node, const int *to);
/* Whether it reads a tensor; for -1, any. */
bool ttir_reads(ttir_lowering *self, ttir_node *node, int32_t tensor);
static inline bool ttir_is_uniform(const ttir_node *node) {
  return node->shape[0] * node->shape[1] * node->shape[2] * node->shape[3] == 1;
}

/* buffers.c */

typedef enum {
  TTIR_PLAIN,    /* an axis for each that is longer than 1, or else for the last */
  TTIR_TURNABLE, /* and a vector can be read as a column too */
  TTIR_MATRIX,   /* it has the last two, however short */
} ttir_layout;

/* Lists the axes of the plain layout, and returns their number. */
int ttir_long_axes(const int64_t *shape, int *out);
ttir_node *ttir_buffer(ttir_lowering *self, const int64_t *shape, sdla_format format, ttir_layout layout,
                       int64_t stages);
ttir_node *ttir_slice(ttir_lowering *self, const ttir_node *buffer, int axis, sdla_integer start, int64_t extent);
/* Keeps these axes of a buffer, whole or in ranges, which go by axis. */
sdla_operand ttir_box(ttir_lowering *self, const ttir_node *buffer, const int *axes, int count,
                      const sdla_range *ranges);
/* One vector instruction. Ranges, which may be NULL, are for a node that is uniform. */
void ttir_write(ttir_lowering *self, const ttir_node *buffer, ttir_node *node, const sdla_range *ranges);
/* By a sum or a maximum over the last axis. */
ttir_node *ttir_reduce_rows(ttir_lowering *self, ttir_node *node, const int64_t *shape, sdla_term_kind kind,
                            bool exact);
/* The node as a buffer. */
ttir_node *ttir_held(ttir_lowering *self, ttir_node *node);
/* As a buffer of this very shape, with its axes in order. If one must be made, it has the format. */
ttir_node *ttir_spread(ttir_lowering *self, ttir_node *node, const int64_t *shape, sdla_format format);

/* values.c */

ttir_value ttir_integer(sdla_ttir_type type, sdla_integer base);
ttir_value ttir_of_node(sdla_ttir_type type, ttir_node *node);
static inline bool ttir_is_real(const ttir_value *value) { return !value->type.bits && !value->type.pointer; }
static inline bool ttir_is_mask(const ttir_value *value) { return value->type.bits == 1 && !value->type.pointer; }
/* Whether it is its base, everywhere. */
bool ttir_is_scalar(const ttir_value *value);
/* The whole value, on the vector unit. */
ttir_node *ttir_node_of(ttir_lowering *self, const ttir_value *value);
/* The same, for a use that lets its base and its last sum round. */
ttir_node *ttir_nearest_node_of(ttir_lowering *self, const ttir_value *value);
/* A value that is the same everywhere, on the control processor. */
sdla_integer ttir_integer_of(ttir_lowering *self, const ttir_value *value);
/* These give the type of a. */
ttir_value ttir_add(ttir_lowering *self, ttir_value a, ttir_value b);
ttir_value ttir_multiply(ttir_lowering *self, ttir_value a, ttir_value b);
ttir_value ttir_subtract(ttir_lowering *self, ttir_value a, ttir_value b);
/* Rounding towards zero. */
ttir_value ttir_divide(ttir_lowering *self, ttir_value a, ttir_value b);
ttir_value ttir_remainder(ttir_lowering *self, ttir_value a, ttir_value b);
/* Rounding down, by a positive constant. */
ttir_value ttir_divide_down(ttir_lowering *self, ttir_value a, int64_t divisor);
ttir_value ttir_modulo(ttir_lowering *self, ttir_value a, int64_t divisor);

/* reals.c */

/* Of the first operand's shape. */
ttir_node *ttir_real_operand(ttir_lowering *self, int number);

/* masks.c */

ttir_value ttir_less(ttir_lowering *self, ttir_value a, ttir_value b);
ttir_value ttir_equal(ttir_lowering *self, ttir_value a, ttir_value b);
ttir_value ttir_not(ttir_lowering *self, ttir_value a);
ttir_value ttir_and(ttir_lowering *self, ttir_value a, ttir_value b);
ttir_value ttir_or(ttir_lowering *self, ttir_value a, ttir_value b);
ttir_value ttir_select(ttir_lowering *self, ttir_value condition, ttir_value a, ttir_value b);
/* True over a type's shape. */
ttir_value ttir_everywhere(sdla_ttir_type type);

/* shapes.c */

/* Axis a becomes axis to[a], as for a node. */
ttir_value ttir_rearranged(ttir_lowering *self, ttir_value value, const int *to, int rank);
/* Of extent 1. */
ttir_value ttir_without_axis(ttir_lowering *self, ttir_value value, int gone);
ttir_value ttir_reshaped(ttir_lowering *self, ttir_value value, sdla_ttir_type type);
/* A node as a value with the model's elements and the type's shape. */
ttir_value ttir_with_node(const ttir_value *model, sdla_ttir_type type, ttir_node *node);

/* memory.c */

ttir_value ttir_load(ttir_lowering *self, ttir_value address, ttir_value mask, ttir_node *other);
void ttir_store(ttir_lowering *self, ttir_value address, ttir_value mask, ttir_node *node);
/* Writes a uniform node to what lies outside the bounds of a mask. */
void ttir_fill_outside(ttir_lowering *self, const ttir_node *buffer, const ttir_value *mask, ttir_node *other);
/* The operand's, or one that is true everywhere if there are not so many. */
ttir_value ttir_mask_operand(ttir_lowering *self, int number);
/* The addresses of the block that the operation's descriptor and offsets name. Returns the operands that they take. */
int ttir_described(ttir_lowering *self, ttir_value *address, ttir_value *mask);

/* transfers.c */

/* Fills a buffer from an array, or empties it into one. What the mask leaves out of a load may be anything. */
void ttir_transfer(ttir_lowering *self, bool loads, const ttir_node *buffer, const ttir_value *address,
                   const ttir_value *mask);
/* Whether that is done by copies alone. */
bool ttir_is_affine(const ttir_lowering *self, const ttir_value *address, const ttir_value *mask);
/* The part of an axis within a mask's bounds. */
sdla_range ttir_within(ttir_lowering *self, const ttir_value *mask, int axis);

/* products.c */

/* A load from an array that dot_scaled takes. */
ttir_value ttir_load_codes(ttir_lowering *self, ttir_value address, ttir_value mask);
