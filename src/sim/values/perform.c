/* Hands sums and actions to the host's kernels. */
#include "sim/values/perform.h"

#include <inttypes.h>

#include "sim/values/record.h"

#include <string.h>

static sdla_view view_of(const sdla_place *place, const sdla_bound *parameters) {
  sdla_view view = place->view;
  if (place->origin == SDLA_IN_PARAMETER) {
    view.array = parameters[place->number].array;
    view.offset += parameters[place->number].offset;
  }
  return view;
}

static sdla_view narrowed(sdla_view view, int axis, int64_t start, int64_t extent) {
  view.offset += start * view.strides[axis];
  view.extents[axis] = extent;
  return view;
}

void sdla_perform_sum(sdla_host *host, const sdla_plan *plan, const sdla_bound *parameters,
                      const sdla_sum_block *block) {
  sdla_host_product product = {
      .c = narrowed(narrowed(block->sum->view, 2, block->row, block->rows), 3, block->column, block->columns)};
  for (int32_t i = block->sum->first; i != SDLA_NO_STRETCH; i = plan->stretches.items[i].next) {
    const sdla_stretch *stretch = &plan->stretches.items[i];
    product.a = narrowed(view_of(&stretch->a, parameters), 2, block->row, block->rows);
    product.b = narrowed(view_of(&stretch->b, parameters), 2, block->column, block->columns);
    product.a_format = stretch->a.format;
    product.b_format = stretch->b.format;
    sdla_host_multiply(host, &product);
    product.accumulate = true;
  }
}

static void multiply(sdla_host *host, const sdla_action *action, const sdla_place *places, const sdla_view *views) {
  sdla_host_product product = {.c = views[0],
                               .a = views[1],
                               .b = views[2],
                               .a_format = places[1].format,
                               .b_format = places[2].format,
                               .accumulate = action->scalars[0] != 0,
                               .rounding_depth = action->rounding_depth};
  if (sdla_view_fold_rows(&product.c) && sdla_view_fold_rows(&product.a)) {
    sdla_host_multiply(host, &product);
    return;
  }
  for (int64_t i = 0; i < action->extents[0]; i++)
    for (int64_t j = 0; j < action->extents[1]; j++) {
      product.c = narrowed(narrowed(views[0], 0, i, 1), 1, j, 1);
      product.a = narrowed(narrowed(views[1], 0, i, 1), 1, j, 1);
      sdla_host_multiply(host, &product);
    }
}

static void copy(sdla_host *host, const sdla_action *action, const sdla_view *views) {
  const sdla_instruction *instruction = action->instruction;
  sdla_cast cast = {0};
  if (instruction) cast = (sdla_cast){instruction->rounding, instruction->overflow, instruction->scale_rule};
  if (cast.rounding) {
    /* Draws depend on positions modulo 2^32, so that is all that is kept of them, and nothing overflows. */
    cast.seed = (uint64_t)action->scalars[SDLA_SEED_SCALAR];
    cast.position = (uint32_t)action->scalars[SDLA_POSITION_SCALAR];
    cast.position_strides[SDLA_LAST_AXIS] = 1;
    for (int axis = SDLA_LAST_AXIS - 1, scalar = SDLA_PITCH_SCALARS; axis >= 0; axis--, scalar++) {
      int64_t dense = cast.position_strides[axis + 1] * views[0].extents[axis + 1];
      cast.position_strides[axis] = (uint32_t)(scalar < instruction->scalar_count ? action->scalars[scalar] : dense);
    }
  }
  sdla_host_cast(host, &views[0], &views[1], &cast);
}

static bool copy_by_index(sdla_host *host, const sdla_action *action, const sdla_view *views, sdla_bad_index *fault) {
  bool gathers = action->opcode == SDLA_GATHER;
  int axis = action->indexed_axis;
  const sdla_view *list = &views[2];
  int64_t limit = views[gathers].extents[axis];
  for (int64_t position = 0; position < list->extents[3]; position++) {
    int32_t index;
    memcpy(&index, (const char *)list->array.codes + (list->offset + position * list->strides[3]) * sizeof index,
           sizeof index);
    if (index == SDLA_SKIPPED_INDEX) continue;
    if (index < 0 || index >= limit) {
      *fault = (sdla_bad_index){action, position, index, limit};
      return false;
    }
    sdla_view to = narrowed(views[0], axis, gathers ? position : index, 1);
    sdla_view from = narrowed(views[1], axis, gathers ? index : position, 1);
    sdla_host_copy(host, &to, &from);
  }
  return true;
}

bool sdla_perform_action(sdla_host *host, const sdla_plan *plan, const sdla_bound *parameters,
                         const sdla_action *action, sdla_bad_index *fault, sdla_lost_integer *lost) {
  const sdla_place *places = &plan->places.items[action->first_place];
  sdla_view views[SDLA_MAX_OPERANDS];
  views[0] = view_of(&places[0], parameters);
  for (int i = 1; i < action->place_count; i++) views[i] = view_of(&places[i], parameters);
  switch (action->opcode) {
  case SDLA_COPY: copy(host, action, views); break;
  case SDLA_GATHER:
  case SDLA_SCATTER: return copy_by_index(host, action, views, fault);
  case SDLA_MATMUL: multiply(host, action, places, views); break;
  case SDLA_VECTOR: {
    const sdla_expression *expression = action->instruction->expression;
    sdla_expression piecewise;
    if (action->segments) {
      piecewise = *expression;
      piecewise.segments = (uint32_t)action->segments;
      expression = &piecewise;
    }
    *lost = (sdla_lost_integer){action, sdla_host_evaluate(host, expression, action->extents,
                                                           views + expression->output_count, action->scalars, views)};
    break;
  }
  case SDLA_LOAD:
  case SDLA_NOP:
  case SDLA_SEND:
  case SDLA_RECEIVE:
  case SDLA_NOTIFY:
  case SDLA_OPCODE_COUNT: break;
  }
  return true;
}

void sdla_findings_add_bad_index(sdla_arena *arena, sdla_findings *findings, const sdla_kernel *kernel,
                                 const sdla_bad_index *fault) {
  const sdla_instruction *instruction = fault->action->instruction;
  const sdla_tensor *tensors = kernel->tensors.items;
  const char *cause = sdla_arena_format(
      arena, "index %" PRId64 ", at position %" PRId64 " of %s, is outside the %" PRId64 " rows of %s", fault->index,
      fault->position, tensors[instruction->operands[2].tensor].name, fault->limit,
      tensors[instruction->operands[instruction->opcode == SDLA_GATHER].tensor].name);
  sdla_findings_add(arena, findings, SDLA_OUT_OF_BOUNDS, kernel, fault->action->member, instruction, cause);
}
