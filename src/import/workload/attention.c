/* Attention over [batch, heads, tokens, width]: by the fused kernel where that suits, or else from its parts. */
#include "import/workload/importer.h"

#include <math.h>

typedef enum { SEES_ALL, SEES_EARLIER, SEES_SOME } visibility;

/* A constant mask often hides nothing, or just the later keys. */
static visibility read_mask(sdla_importer *b, const sdla_item *mask, int64_t queries, int64_t keys) {
  sdla_item once = *mask;
  for (int axis = 0; axis < 2; axis++)
    if (once.x.strides[axis] == 0) once.x.shape[axis] = 1;
  int64_t count = sdla_nd_count(&once.x);
  bool all = sdla_item_is_known(mask) && count <= SDLA_MOST_FOLDED, earlier = all && queries == keys;
  if (all) sdla_importer_count_folded(b, count);
  for (int64_t i = 0; i < count && (all || earlier); i++) {
    double value = sdla_item_at(&once, i);
    bool seen = mask->kind == SDLA_REALS ? value == 0 : value != 0,
         hidden = mask->kind == SDLA_REALS ? value < -1e30 : !seen;
    all &= seen;
    earlier &= i % keys <= i / keys % queries ? seen : hidden;
  }
  return all ? SEES_ALL : earlier ? SEES_EARLIER : SEES_SOME;
}

static sdla_item fused(sdla_importer *b, const sdla_item *qkv, sdla_scoring scoring) {
  sdla_nd_operator op = sdla_importer_operator(b, SDLA_REALS);
  sdla_nd placed[3];
  for (int i = 0; i < 3; i++) {
    placed[i] = sdla_item_place_as(b, qkv[i], op.format);
    if (placed[i].strides[3] != 1 || op.graph->tensors.items[placed[i].tensor].format != op.format)
      placed[i] = sdla_nd_dense(op, placed[i]);
  }
  sdla_nd q = sdla_nd_move_axis(placed[0], 1, 2);
  sdla_nd out = sdla_nd_add(op.graph, op.label, SDLA_SCRATCH, op.format,
                            SDLA_SHAPE(q.shape[0], q.shape[1], q.shape[2], placed[2].shape[3]));
  sdla_graph_attention(op.graph, op.label, sdla_nd_value(q), sdla_nd_value(placed[1]), sdla_nd_value(placed[2]), NULL,
                       sdla_nd_value(out), scoring);
  return sdla_reals(sdla_nd_move_axis(out, 2, 1));
}

/* The heads that share keys are rows of one product. */
static sdla_item multiply_by_group(sdla_importer *b, sdla_item x, sdla_item shared) {
  const int64_t *shape = x.x.shape, groups = shared.x.shape[1];
  sdla_item rows = sdla_item_reshape(b, x, SDLA_SHAPE(shape[0], groups, shape[1] / groups * shape[2], shape[3]));
  return sdla_item_reshape(b, sdla_item_multiply(b, rows, shared),
                           SDLA_SHAPE(shape[0], shape[1], shape[2], shared.x.shape[3]));
}

static sdla_item composed(sdla_importer *b, const sdla_item *qkv, const sdla_item *mask, bool causal,
                          sdla_scoring scoring) {
  sdla_item scores = multiply_by_group(b, qkv[0], sdla_item_move_axis(qkv[1], 3, 2));
  scores =
      SDLA_FORMULA(b, SDLA_REALS,
                   scoring.cap > 0 ? "multiply(softcap=0, tanh(divide(multiply(x, y), softcap=0)))" : "multiply(x, y)",
                   scores, sdla_item_scalar(b, SDLA_REALS, scoring.scale));
  if (mask)
    scores = SDLA_FORMULA(b, SDLA_REALS, mask->kind == SDLA_REALS ? "add(x, y)" : "select(y, x, -inf)", scores, *mask);
  if (causal)
    scores =
        SDLA_FORMULA(b, SDLA_REALS, "select(less(y, z), -inf, x)", scores,
                     sdla_item_counting(b, 2, 0, scores.x.shape[2]), sdla_item_counting(b, 2, 1, scores.x.shape[3]));
  sdla_item weights =
      sdla_reals(sdla_nd_softmax(sdla_importer_operator(b, SDLA_REALS), sdla_item_place(b, scores), 3, false));
  /* A query that sees no key gives zeros. */
  if (mask) weights = SDLA_FORMULA(b, SDLA_REALS, "select(equal(x, x), x, 0)", weights);
  return multiply_by_group(b, weights, qkv[2]);
}

static sdla_item split_heads(sdla_importer *b, int operand) {
  sdla_item x = sdla_operand_item(b, operand);
  if (x.x.rank == 4) return x;
  int64_t heads = sdla_attribute(b, operand ? "kv_num_heads" : "q_num_heads", 0);
  SDLA_REQUIRE(b, x.x.rank == 3 && heads > 0, "its inputs need four axes, or three and the counts of heads");
  return sdla_item_move_axis(
      sdla_item_reshape(b, x, SDLA_SHAPE(x.x.shape[0], x.x.shape[1], heads, x.x.shape[2] / heads)), 2, 1);
}

sdla_item sdla_build_attention(sdla_importer *b) {
  for (int i = 4; i < b->input_count; i++) SDLA_REQUIRE(b, !sdla_has_operand(b, i), "a cache of keys is not supported");
  sdla_item qkv[3], mask = {0};
  for (int i = 0; i < 3; i++) qkv[i] = split_heads(b, i);
  const int64_t *q = qkv[0].x.shape, *k = qkv[1].x.shape, *v = qkv[2].x.shape;
  SDLA_REQUIRE(
      b, k[1] > 0 && q[1] % k[1] == 0 && q[0] == k[0] && q[3] == k[3] && k[0] == v[0] && k[1] == v[1] && k[2] == v[2],
      "queries of %s, keys of %s and values of %s do not agree", sdla_extents_text(b->arena, &qkv[0].x),
      sdla_extents_text(b->arena, &qkv[1].x), sdla_extents_text(b->arena, &qkv[2].x));
  sdla_scoring scoring = {.scale = (float)sdla_attribute_real(b, "scale", 1 / sqrt((double)q[3])),
                          .cap = (float)fmax(0, sdla_attribute_real(b, "softcap", 0))};
  visibility sees = SEES_ALL;
  if (sdla_has_operand(b, 3)) {
    sdla_nd scores = sdla_shape_checked(b, SDLA_SHAPE(q[0], q[1], q[2], k[2]));
    mask = sdla_item_reshape(b, sdla_item_broadcast(b, sdla_operand_item(b, 3), &scores), 4, scores.shape);
    sees = read_mask(b, &mask, q[2], k[2]);
  }
  bool causal = sdla_attribute(b, "is_causal", 0) || sees == SEES_EARLIER;
  scoring.sees_all = !causal;
  sdla_item out = sees != SEES_SOME && scoring.scale > 0 && (!causal || q[2] == k[2])
                      ? fused(b, qkv, scoring)
                      : composed(b, qkv, sees == SEES_SOME ? &mask : NULL, causal, scoring);
  if (sdla_operand_item(b, 0).x.rank == 4) return out;
  return sdla_item_reshape(b, sdla_item_move_axis(out, 1, 2), SDLA_SHAPE(q[0], q[2], q[1] * v[3]));
}
