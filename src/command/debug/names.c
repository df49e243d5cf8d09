/* Finds tensors, buffers and semaphores by name, and reads their values. */
#include "command/debug/session.h"

#include "base/suggest.h"
#include "sim/values/flow.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void skip_spaces(const char **text) { *text += strspn(*text, " \t"); }

static bool accept(const char **text, const char *symbol) {
  skip_spaces(text);
  if (strncmp(*text, symbol, strlen(symbol)) != 0) return false;
  *text += strlen(symbol);
  return true;
}

static bool accept_number(const char **text, int64_t *out) {
  skip_spaces(text);
  if (**text < '0' || **text > '9') return false;
  char *end;
  *out = strtoll(*text, &end, 10);
  *text = end;
  return true;
}

static const char *take_name(sdla_arena *arena, const char **text) {
  bool quoted = accept(text, "\"");
  size_t length = strcspn(*text, quoted ? "\"" : "@[ \t");
  const char *name = sdla_arena_format(arena, "%.*s", (int)length, *text);
  *text += length;
  if (quoted) accept(text, "\"");
  return name;
}

static bool is_named(sdla_suggestion *suggestion, const char *name) {
  sdla_suggestion_consider(suggestion, name);
  return strcmp(suggestion->typed, name) == 0;
}

/* The stage that the instruction at the stop uses, since NPL's source names none; or else the first. */
static int64_t stage_in_use(const sdla_session *session, int32_t tensor) {
  const sdla_issued *issued = session->channel ? session->issued : NULL;
  for (int i = 0; issued && i < issued->instruction->operand_count; i++)
    if (issued->instruction->operands[i].tensor == tensor) return issued->boxes[i].stage;
  return 0;
}

static sdla_status find_tensor(sdla_session *session, int32_t number, sdla_excerpt *out, sdla_error *error) {
  const sdla_kernel *kernel = out->kernel = sdla_session_kernel(session);
  const sdla_tensor *tensor = &kernel->tensors.items[number];
  if (out->stage < 0) out->stage = stage_in_use(session, number);
  if (out->stage >= tensor->stages)
    return SDLA_REFUSE(error, "the last stage of %s is %d", tensor->name, tensor->stages - 1);
  out->tensor = number;
  out->member = sdla_member_number(kernel, session->focus, tensor->level);
  out->buffer = tensor->parameter ? session->lockstep.call->bindings[number].buffer : -1;
  out->rank = tensor->rank;
  out->whole = sdla_stepper_view(session->lockstep.stepper, number, out->member, out->stage);
  return SDLA_OK;
}

/* A kernel's names hide the buffers'. */
static sdla_status find_whole(sdla_session *session, const char *name, sdla_excerpt *out, sdla_error *error) {
  const sdla_program *program = &session->file->program;
  const sdla_kernel *kernel = sdla_session_kernel(session);
  sdla_suggestion suggestion = {.typed = name};
  for (int32_t i = 0; kernel && i < kernel->tensors.count; i++)
    if (is_named(&suggestion, kernel->tensors.items[i].name)) return find_tensor(session, i, out, error);
  for (out->buffer = 0; out->buffer < program->buffers.count; out->buffer++) {
    if (!is_named(&suggestion, program->buffers.items[out->buffer].name)) continue;
    sdla_tensor type = sdla_buffer_type(&program->buffers.items[out->buffer]);
    out->rank = type.rank;
    out->whole.array = sdla_values_buffer(session->lockstep.values, out->buffer);
    memcpy(out->whole.extents, type.shape, sizeof type.shape);
    memcpy(out->whole.strides, type.strides, sizeof type.strides);
    return out->stage > 0 ? SDLA_REFUSE(error, "a buffer has no stages") : SDLA_OK;
  }
  for (int32_t i = 0; kernel && i < kernel->semaphores.count; i++)
    sdla_suggestion_consider(&suggestion, kernel->semaphores.items[i].name);
  return SDLA_REFUSE(
      error, "no tensor, buffer or semaphore here is named '%s'%s", name,
      sdla_suggestion_text(
          session->scratch, &suggestion,
          "; see `info tensors`. Integers keep no names, but `where` and `queues` show them in the operands"));
}

/* `I`, `:`, `START +: EXTENT`, or NumPy's `START:END`. */
static sdla_status take_subscript(const char **text, sdla_excerpt *range, int axis, sdla_error *error) {
  int64_t length = range->whole.extents[axis], start = 0, end = length, extent = 1;
  bool started = accept_number(text, &start), sound = started;
  if (accept(text, "+:")) {
    sound &= accept_number(text, &extent);
  } else if (accept(text, ":")) {
    accept_number(text, &end);
    extent = end - start;
    sound = true;
  }
  if (!sound) return SDLA_REFUSE(error, "a subscript is an index, `:`, `START +: EXTENT` or `START:END`");
  if (extent < 1 || start > length - extent)
    return SDLA_REFUSE(error, "subscript %d is empty, or outside the %" PRId64 " values of its axis",
                       axis - (SDLA_MAX_RANK - range->rank) + 1, length);
  range->start[axis] = start;
  range->extent[axis] = extent;
  return SDLA_OK;
}

static void name_range(sdla_session *session, const char *name, sdla_excerpt *range) {
  const sdla_tensor *tensor = range->kernel ? &range->kernel->tensors.items[range->tensor] : NULL;
  sdla_text text = {.arena = session->scratch};
  sdla_text_print(&text, "%s", name);
  if (tensor && tensor->stages > 1) sdla_text_print(&text, "@%" PRId64, range->stage);
  for (int axis = SDLA_MAX_RANK - range->rank; axis < SDLA_MAX_RANK; axis++) {
    sdla_text_print(&text, "%s%" PRId64, axis == SDLA_MAX_RANK - range->rank ? "[" : ", ", range->start[axis]);
    if (range->extent[axis] != 1) sdla_text_print(&text, " +: %" PRId64, range->extent[axis]);
    if (axis == SDLA_LAST_AXIS) sdla_text_print(&text, "]");
  }
  if (tensor && !tensor->parameter) {
    sdla_text_print(&text, " of ");
    sdla_print_member(&text, sdla_member_of(range->kernel, tensor->level, range->member));
  }
  range->name = sdla_text_string(&text);
}

sdla_status sdla_excerpt_parse(sdla_session *session, const char *words, sdla_excerpt *out, sdla_error *error) {
  *out = (sdla_excerpt){.stage = -1};
  const char *name = take_name(session->scratch, &words);
  if (!*name) return SDLA_REFUSE(error, "name a tensor, a buffer or a semaphore; see `info tensors`");
  if (accept(&words, "@") && (!accept_number(&words, &out->stage) || out->stage < 0))
    return SDLA_REFUSE(error, "a stage follows '@'");
  SDLA_TRY(find_whole(session, name, out, error));
  memcpy(out->extent, out->whole.extents, sizeof out->extent);
  if (accept(&words, "[")) {
    int axis = SDLA_MAX_RANK - out->rank;
    do {
      if (axis == SDLA_MAX_RANK) return SDLA_REFUSE(error, "%s takes at most %d subscripts", name, out->rank);
      SDLA_TRY(take_subscript(&words, out, axis++, error));
    } while (accept(&words, ","));
    if (!accept(&words, "]")) return SDLA_REFUSE(error, "expected ',' or ']' after a subscript");
  }
  if (!sdla_excerpt_count(out)) return SDLA_REFUSE(error, "%s has no values", name);
  name_range(session, name, out);
  return sdla_debug_expect_end(session, words, error);
}

int64_t sdla_excerpt_count(const sdla_excerpt *range) {
  int64_t count = 1;
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++) count = sdla_size_multiply(count, range->extent[axis]);
  return count;
}

static void place_of(const sdla_excerpt *range, int64_t place, int64_t *indices) {
  for (int axis = SDLA_LAST_AXIS; axis >= 0; place /= range->extent[axis--])
    indices[axis] = range->start[axis] + place % range->extent[axis];
}

/* Decoding begins at the start of their first block. */
void sdla_excerpt_read_row(sdla_session *session, const sdla_excerpt *range, int64_t row, int64_t count, double *out) {
  int64_t indices[SDLA_MAX_RANK];
  place_of(range, row * range->extent[SDLA_LAST_AXIS], indices);
  sdla_view from = range->whole;
  int64_t skipped = indices[SDLA_LAST_AXIS] % sdla_formats[from.array.format].block_values;
  indices[SDLA_LAST_AXIS] -= skipped;
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++) {
    from.offset += indices[axis] * from.strides[axis];
    from.extents[axis] = axis == SDLA_LAST_AXIS ? skipped + count : 1;
  }
  bool integers = from.array.format == SDLA_INT32;
  sdla_arena *scratch = sdla_arena_child(session->scratch);
  void *decoded = SDLA_NEW(scratch, float, skipped + count);
  sdla_view to = {{integers ? SDLA_INT32 : SDLA_FP32, decoded}, 0, {1, 1, 1, skipped + count}, {0, 0, 0, 1}};
  sdla_host_copy(sdla_values_host(session->lockstep.values), &to, &from);
  for (int64_t i = 0; i < count; i++)
    out[i] = integers ? (double)((int32_t *)decoded)[skipped + i] : (double)((float *)decoded)[skipped + i];
  sdla_arena_destroy(scratch);
}

void sdla_excerpt_read(sdla_session *session, const sdla_excerpt *range, double *out) {
  int64_t columns = range->extent[SDLA_LAST_AXIS], rows = sdla_excerpt_count(range) / columns;
  for (int64_t row = 0; row < rows; row++) sdla_excerpt_read_row(session, range, row, columns, out + row * columns);
}

void sdla_excerpt_print_place(sdla_text *text, const sdla_excerpt *range, int64_t place) {
  int64_t indices[SDLA_MAX_RANK];
  place_of(range, place, indices);
  sdla_text_print(text, "[");
  for (int axis = SDLA_MAX_RANK - range->rank; axis < SDLA_MAX_RANK; axis++)
    sdla_text_print(text, "%" PRId64 "%s", indices[axis], axis < SDLA_LAST_AXIS ? ", " : "");
  sdla_text_print(text, "]");
}

/* With the fewest digits that read back as the same float. */
void sdla_excerpt_print_value(sdla_text *text, const sdla_excerpt *range, double value) {
  char digits[32];
  int precision = range->whole.array.format == SDLA_INT32 ? 10 : 6;
  do snprintf(digits, sizeof digits, "%.*g", precision, value);
  while (++precision <= 9 && strtof(digits, NULL) != (float)value);
  sdla_text_print(text, "%s", digits);
}

const sdla_agent *sdla_focus_holder(const sdla_session *session, sdla_level level) {
  const sdla_kernel *kernel = sdla_session_kernel(session);
  const sdla_agent *agent = session->lockstep.simulation->agents;
  while (agent->member.level != level ||
         sdla_member_number(kernel, agent->member, level) != sdla_member_number(kernel, session->focus, level))
    agent++;
  return agent;
}

int32_t sdla_semaphore_find(const sdla_session *session, const char *name, const sdla_agent **out) {
  const sdla_kernel *kernel = sdla_session_kernel(session);
  const char *rest = name, *bare = take_name(session->scratch, &rest);
  skip_spaces(&rest);
  for (int32_t i = 0; kernel && !*rest && i < kernel->semaphores.count; i++) {
    if (strcmp(kernel->semaphores.items[i].name, bare) != 0) continue;
    *out = sdla_focus_holder(session, kernel->semaphores.items[i].level);
    return i;
  }
  return -1;
}
