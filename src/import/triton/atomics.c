/* The rules for atomics. The chip has none, so a kernel with any runs its programs in turn on one tile, where each is a
 * load, a vector instruction and a store. */
#include "import/triton/lowering.h"

#include <string.h>

typedef enum { ADD, MAXIMUM, MINIMUM, EXCHANGE, COMPARE_AND_SWAP } update_kind;

typedef struct {
  update_kind kind;
  ttir_value address, mask;
  ttir_node *value, *expected;
} update;

static ttir_node *apply(ttir_lowering *self, const update *change) {
  ttir_value loaded = ttir_load(self, change->address, change->mask, ttir_constant(self, 0));
  ttir_node *old = ttir_node_of(self, &loaded), *next = change->value;
  if (change->kind == COMPARE_AND_SWAP)
    next = ttir_term(self, SDLA_TERM_SELECT, ttir_binary(self, SDLA_TERM_EQUAL, old, change->expected), next, old);
  else if (change->kind == ADD)
    next = (loaded.type.bits ? ttir_exact : ttir_binary)(self, SDLA_TERM_ADD, old, next);
  else if (change->kind != EXCHANGE)
    next = ttir_binary(self, change->kind == MAXIMUM ? SDLA_TERM_MAX : SDLA_TERM_MIN, old, next);
  ttir_store(self, change->address, change->mask, next);
  return old;
}

/* They are if, of any two axes, one steps over all of the other. */
static bool are_distinct(const ttir_lowering *self, const update *change) {
  const ttir_value *address = &change->address;
  int axes[SDLA_MAX_RANK], count = ttir_long_axes(address->type.shape, axes);
  if (address->type.shape[axes[0]] == 1) return true;
  if (count > 2 || !ttir_is_affine(self, address, &(ttir_value){0})) return false;
  int64_t strides[2] = {0}, spans[2] = {0};
  for (int i = 0; i < count; i++) {
    const ttir_axis *along = &address->axes[axes[i]];
    int64_t extent = along->modulus ? along->modulus : address->type.shape[axes[i]];
    if (change->mask.axes[axes[i]].bounded && !along->modulus)
      extent = ttir_bounds(self, change->mask.axes[axes[i]].high).high;
    strides[i] = ttir_bounds(self, along->stride).low;
    spans[i] = sdla_size_multiply(strides[i], extent);
    if (!strides[i]) return false;
  }
  return strides[0] >= spans[1] || strides[1] >= spans[0];
}

/* Where two lanes may have one address, they go one by one. */
static ttir_node *apply_by_lane(ttir_lowering *self, update change) {
  const int64_t *shape = change.address.type.shape;
  ttir_node *olds = ttir_buffer(self, shape, SDLA_FP32, TTIR_PLAIN, 1);
  ttir_node *lanes[] = {olds, ttir_node_of(self, &change.address), ttir_node_of(self, &change.mask), change.value,
                        change.expected};
  for (int i = 0; i < SDLA_COUNT(lanes); i++)
    if (lanes[i]->kind != SDLA_TERM_CONSTANT) lanes[i] = ttir_held(self, lanes[i]);
  int axes[SDLA_MAX_RANK], count = ttir_long_axes(shape, axes);
  for (int i = 0; i < count; i++) {
    sdla_integer index = ttir_loop(self, sdla_ir_constant(self->ir, shape[axes[i]]));
    for (int j = 0; j < SDLA_COUNT(lanes); j++) lanes[j] = ttir_slice(self, lanes[j], axes[i], index, 1);
  }
  sdla_ttir_type one = {.rank = 1, .shape = {1, 1, 1, 1}};
  update lane = {change.kind, ttir_with_node(&change.address, one, lanes[1]),
                 ttir_with_node(&change.mask, one, lanes[2]), lanes[3], lanes[4]};
  ttir_write(self, lanes[0], apply(self, &lane), NULL);
  for (int i = 0; i < count; i++) sdla_ir_end(self->ir);
  return olds;
}

/* Triton takes the extreme of real numbers by their bits, whose order without a sign is the reverse for negative ones.
 */
static update_kind kind_of(ttir_lowering *self, bool punned) {
  static const struct {
    const char *name;
    update_kind kind;
  } kinds[] = {{" add,", ADD},       {" fadd,", ADD},     {" max,", MAXIMUM}, {" min,", MINIMUM},
               {" exch,", EXCHANGE}, {" umin,", MAXIMUM}, {" umax,", MINIMUM}};
  for (int i = 0; i < SDLA_COUNT(kinds); i++)
    if (strncmp(self->operation->text, kinds[i].name, strlen(kinds[i].name)) == 0 &&
        (punned || kinds[i].name[1] != 'u'))
      return kinds[i].kind;
  ttir_refuse(self, "the atomics are add, max, min, xchg and cas, and max and min take signed numbers");
}

static ttir_value perform(ttir_lowering *self, update change, ttir_value value) {
  ttir_require_alike(self, &change.address, &value);
  ttir_require_alike(self, &change.address, &change.mask);
  if (!change.address.type.pointer) ttir_refuse(self, "an atomic takes a pointer");
  self->learnt |= !self->serial;
  self->serial = true;
  if (value.punned) {
    change.address.type.format = self->arrays.items[change.address.array].format;
    change.address.type.bits = 0;
  }
  change.value = value.punned ? value.node : ttir_node_of(self, &value);
  if (!change.expected) change.expected = ttir_constant(self, 0);
  ttir_value old =
      ttir_of_node(value.type, are_distinct(self, &change) ? apply(self, &change) : apply_by_lane(self, change));
  old.punned = value.punned;
  return old;
}

static void lower_update(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_value value = ttir_operand(self, 1);
  ttir_result(
      self, 0,
      perform(self, (update){kind_of(self, value.punned), ttir_operand(self, 0), ttir_mask_operand(self, 2)}, value));
}

static void lower_swap(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_value address = ttir_operand(self, 0), expected = ttir_operand(self, 1);
  ttir_require_alike(self, &address, &expected);
  update change = {COMPARE_AND_SWAP, address, ttir_everywhere(address.type), .expected = ttir_node_of(self, &expected)};
  ttir_result(self, 0, perform(self, change, ttir_operand(self, 2)));
}

static void lower_described_update(ttir_lowering *self, int variant) {
  (void)variant;
  update change = {kind_of(self, false)};
  ttir_value value = ttir_operand(self, ttir_described(self, &change.address, &change.mask));
  perform(self, change, ttir_reshaped(self, value, change.address.type));
}

const ttir_rule ttir_atomic_rules[] = {
    {"tt.atomic_rmw", lower_update},
    {"tt.atomic_cas", lower_swap},
    {"tt.descriptor_reduce", lower_described_update},
    {0},
};
