/* Prints tensors, buffers and semaphores. */
#include "command/debug/session.h"

#include "isa/assembly_operand.h"
#include "report/grid.h"

#include <assert.h>
#include <inttypes.h>

enum { MOST_COLUMNS_SHOWN = 8, MOST_ROWS_SHOWN = 16, MOST_VALUES_SHOWN = 256 };

static void print_range(sdla_session *session, const sdla_excerpt *range) {
  int64_t columns = range->extent[SDLA_LAST_AXIS];
  assert(columns > 0);
  int64_t rows = sdla_excerpt_count(range) / columns;
  /* Rows that are shown whole are folded into lines. */
  int64_t shown =
      sdla_min(columns, rows == 1 || rows <= MOST_VALUES_SHOWN / columns ? MOST_VALUES_SHOWN : MOST_COLUMNS_SHOWN);
  int64_t shown_rows = sdla_min(rows, sdla_max(MOST_ROWS_SHOWN, MOST_VALUES_SHOWN / columns));
  sdla_grid grid = {.arena = session->scratch, .right_aligned = ~(uint64_t)1};
  for (int64_t row = 0; row < shown_rows; row++) {
    double values[MOST_VALUES_SHOWN];
    sdla_excerpt_read_row(session, range, row, shown, values);
    for (int64_t column = 0; column < shown; column++) {
      sdla_text cell = {.arena = grid.arena};
      if (column % MOST_COLUMNS_SHOWN == 0) {
        sdla_excerpt_print_place(&cell, range, row * columns + column);
        SDLA_GRID_ROW(&grid, sdla_text_string(&cell));
        cell = (sdla_text){.arena = grid.arena};
      }
      sdla_excerpt_print_value(&cell, range, values[column]);
      sdla_grid_cell(&grid, sdla_text_string(&cell));
    }
  }
  sdla_text_print(&session->out, "%s, in %s:\n", range->name, sdla_formats[range->whole.array.format].name);
  sdla_grid_print(&grid, &session->out);
  if (shown < columns || shown_rows < rows)
    sdla_text_print(&session->out, "  and %" PRId64 " more values, which subscripts reach\n",
                    rows * columns - shown_rows * shown);
}

void sdla_print_counters(sdla_text *text, const sdla_counters *counters) {
  for (int32_t i = 0; i < counters->ring; i++) sdla_text_print(text, "%s%" PRId64, i ? ", " : "", counters->counts[i]);
  if (counters->ring > 1) sdla_text_print(text, " (counter %d is next)", counters->next_wait);
}

static void print_semaphore(sdla_session *session, const sdla_agent *agent, int32_t number) {
  sdla_text_print(&session->out, "%s of ", sdla_session_kernel(session)->semaphores.items[number].name);
  sdla_print_member(&session->out, agent->member);
  sdla_text_print(&session->out, " holds ");
  sdla_print_counters(&session->out, &agent->semaphores[number]);
  sdla_text_print(&session->out, "\n");
}

sdla_status sdla_debug_print(sdla_session *session, const char *words, sdla_error *error) {
  const sdla_agent *agent;
  int32_t semaphore = sdla_semaphore_find(session, words, &agent);
  if (semaphore >= 0) {
    print_semaphore(session, agent, semaphore);
    return SDLA_OK;
  }
  sdla_excerpt range;
  SDLA_TRY(sdla_excerpt_parse(session, words, &range, error));
  print_range(session, &range);
  const sdla_instruction *writer = sdla_excerpt_writer(session, &range);
  if (writer)
    sdla_text_print(&session->out, "Line %d is still writing this; `watch` stops once it has.\n", writer->line);
  return SDLA_OK;
}

sdla_status sdla_debug_semaphores(sdla_session *session, const char *words, sdla_error *error) {
  SDLA_TRY(sdla_debug_expect_end(session, words, error));
  SDLA_TRY(sdla_debug_need_call(session, error));
  const sdla_kernel *kernel = sdla_session_kernel(session);
  for (int32_t i = 0; i < kernel->semaphores.count; i++)
    print_semaphore(session, sdla_focus_holder(session, kernel->semaphores.items[i].level), i);
  return SDLA_OK;
}

static void add_tensor_row(sdla_grid *grid, const char *name, const sdla_tensor *tensor, const char *note) {
  sdla_text type = {.arena = grid->arena};
  sdla_tensor_type_print(&type, tensor);
  if (tensor->stages > 1) sdla_text_print(&type, " stages %d", tensor->stages);
  SDLA_GRID_ROW(grid, name, sdla_text_string(&type), note);
}

sdla_status sdla_debug_tensors(sdla_session *session, const char *words, sdla_error *error) {
  SDLA_TRY(sdla_debug_expect_end(session, words, error));
  const sdla_program *program = &session->file->program;
  const sdla_kernel *kernel = sdla_session_kernel(session);
  sdla_grid grid = {.arena = session->scratch};
  for (int32_t i = 0; kernel && i < kernel->tensors.count; i++) {
    const sdla_tensor *tensor = &kernel->tensors.items[i];
    const char *note = tensor->parameter
                           ? sdla_arena_format(grid.arena, "on buffer %s",
                                               program->buffers.items[session->lockstep.call->bindings[i].buffer].name)
                           : sdla_arena_format(grid.arena, "one for each %s", sdla_level_names[tensor->level]);
    add_tensor_row(&grid, tensor->name, tensor, note);
  }
  for (int32_t i = 0; !kernel && i < program->buffers.count; i++) {
    const sdla_buffer *buffer = &program->buffers.items[i];
    sdla_tensor type = sdla_buffer_type(buffer);
    add_tensor_row(&grid, buffer->name, &type, sdla_role_names[buffer->role]);
  }
  sdla_grid_print(&grid, &session->out);
  return SDLA_OK;
}
