/* Breakpoints and watchpoints. */
#include "command/debug/session.h"

#include "report/grid.h"
#include "sim/values/flow.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_STOPS = 1024, MOST_WATCHED_VALUES = 1 << 22, MOST_WATCHED_IN_ALL = 1 << 24 };

static const char *noun_of(const sdla_stop *stop) {
  return stop->kind >= SDLA_STOP_SEMAPHORE ? "Watchpoint" : "Breakpoint";
}

static sdla_status add_stop(sdla_session *session, sdla_stop stop, const char *words, sdla_error *error) {
  if (session->stops.count == MOST_STOPS)
    return SDLA_REFUSE(error, "there can be at most %d breakpoints and watchpoints; delete some", MOST_STOPS);
  stop.arena = sdla_arena_child(session->invocation->arena);
  stop.number = ++session->stops_made;
  stop.words = sdla_arena_format(stop.arena, "%s", words);
  if (stop.kind == SDLA_STOP_RANGE) {
    stop.known = SDLA_NEW(stop.arena, double, sdla_excerpt_count(&stop.range));
    sdla_excerpt_read(session, &stop.range, stop.known);
  }
  *SDLA_PUSH(session->invocation->arena, session->stops) = stop;
  sdla_text_print(&session->out, "%s %d: %s\n", noun_of(&stop), stop.number, stop.words);
  return SDLA_OK;
}

static void remove_stop(sdla_session *session, int32_t at) {
  sdla_stop *stops = session->stops.items;
  sdla_arena_destroy(stops[at].arena);
  memmove(stops + at, stops + at + 1, (size_t)(--session->stops.count - at) * sizeof *stops);
}

/* As in gdb, a line without an instruction stands for the next that has one. Gives 0 if none does. */
static int32_t line_from(const sdla_program *program, int64_t line) {
  int32_t nearest = 0;
  SDLA_EACH (kernel, program->kernels)
    SDLA_EACH (instruction, kernel->instructions)
      if (instruction->line >= line && (!nearest || instruction->line < nearest)) nearest = instruction->line;
  return nearest;
}

static const char *label_of(const sdla_program *program, const sdla_call *call) {
  return call->label ? call->label : program->kernels.items[call->kernel].name;
}

static bool calls(const sdla_program *program, const sdla_call *call, const char *name) {
  return strcmp(program->kernels.items[call->kernel].name, name) == 0 || strcmp(label_of(program, call), name) == 0;
}

static sdla_status break_at_time(sdla_session *session, const char *words, sdla_error *error) {
  sdla_quantity time;
  SDLA_TRY(sdla_quantity_parse(words, SDLA_SECONDS, true, &time, error));
  double seconds = time.unit == SDLA_CYCLES ? time.value / session->file->chip->clock_hz : time.value;
  sdla_stop stop = {SDLA_STOP_TIME, .time_ps = seconds > 0 ? sdla_duration_ps(seconds * SDLA_PS_PER_S) : 0};
  if (stop.time_ps < session->time_ps)
    return SDLA_REFUSE(error, "the time is already %s", sdla_time_format(session->scratch, session->time_ps));
  return add_stop(session, stop,
                  sdla_arena_format(session->scratch, "time %s", sdla_time_format(session->scratch, stop.time_ps)),
                  error);
}

sdla_status sdla_debug_break(sdla_session *session, const char *words, sdla_error *error) {
  const sdla_program *program = &session->file->program;
  const char *rest = words, *first = sdla_debug_word(session, &rest), *colon = strrchr(first, ':');
  if (!*first) return SDLA_REFUSE(error, "break takes a line, an engine, a kernel or `time T`");
  if (strcmp(first, "time") == 0) return break_at_time(session, rest, error);
  SDLA_EACH (call, program->calls)
    if (!*rest && calls(program, call, first)) return add_stop(session, (sdla_stop){SDLA_STOP_CALL}, first, error);
  sdla_stop stop = {SDLA_STOP_INSTRUCTION};
  const char *number = colon ? colon + 1 : first;
  if (*number >= '0' && *number <= '9') {
    int64_t line;
    SDLA_TRY_IN(sdla_count_parse(number, &line, error), error, "a line (for a time, say `break time %s`)", number);
    stop.line = line_from(program, line);
    if (!stop.line) return SDLA_REFUSE(error, "%s has no instruction from line %s on", session->file->source, number);
    words = sdla_arena_format(session->scratch, "line %d%s%s", stop.line, *rest ? " " : "", rest);
  }
  SDLA_TRY(sdla_selection_parse(session, stop.line ? rest : words, &stop.selection, error));
  return add_stop(session, stop, words, error);
}

sdla_status sdla_debug_watch(sdla_session *session, const char *words, sdla_error *error) {
  sdla_stop stop = {SDLA_STOP_SEMAPHORE};
  sdla_text name = {.arena = session->scratch};
  stop.semaphore = sdla_semaphore_find(session, words, &stop.agent);
  if (stop.semaphore >= 0) {
    sdla_text_print(&name, "%s of ", sdla_session_kernel(session)->semaphores.items[stop.semaphore].name);
    sdla_print_member(&name, stop.agent->member);
  } else {
    stop.kind = SDLA_STOP_RANGE;
    SDLA_TRY(sdla_excerpt_parse(session, words, &stop.range, error));
    if (sdla_excerpt_count(&stop.range) > MOST_WATCHED_VALUES)
      return SDLA_REFUSE(error, "a watchpoint covers at most %d values; narrow the range", MOST_WATCHED_VALUES);
    int64_t watched = sdla_excerpt_count(&stop.range);
    SDLA_EACH (other, session->stops) watched += other->known ? sdla_excerpt_count(&other->range) : 0;
    if (watched > MOST_WATCHED_IN_ALL)
      return SDLA_REFUSE(error, "watchpoints cover at most %d values in all; delete some", MOST_WATCHED_IN_ALL);
    sdla_text_print(&name, "%s", stop.range.name);
    stop.range.name = NULL;
  }
  return add_stop(session, stop, sdla_text_string(&name), error);
}

static sdla_status take_stop(sdla_session *session, const char **words, int32_t *out, sdla_error *error) {
  int64_t number;
  SDLA_TRY(sdla_count_parse(sdla_debug_word(session, words), &number, error));
  for (*out = 0; *out < session->stops.count; ++*out)
    if (session->stops.items[*out].number == number) return SDLA_OK;
  return SDLA_REFUSE(error, "there is no breakpoint or watchpoint %" PRId64, number);
}

sdla_status sdla_debug_delete(sdla_session *session, const char *words, sdla_error *error) {
  while (!*words && session->stops.count) remove_stop(session, session->stops.count - 1);
  for (int32_t at; *words; remove_stop(session, at)) SDLA_TRY(take_stop(session, &words, &at, error));
  return SDLA_OK;
}

sdla_status sdla_debug_ignore(sdla_session *session, const char *words, sdla_error *error) {
  int32_t at;
  SDLA_TRY(take_stop(session, &words, &at, error));
  return sdla_count_parse(words, &session->stops.items[at].ignored, error);
}

sdla_status sdla_debug_breakpoints(sdla_session *session, const char *words, sdla_error *error) {
  SDLA_TRY(sdla_debug_expect_end(session, words, error));
  sdla_grid grid = {.arena = session->scratch};
  SDLA_EACH (stop, session->stops)
    SDLA_GRID_ROW(&grid, sdla_arena_format(grid.arena, "%s %d", noun_of(stop), stop->number), stop->words,
                  sdla_arena_format(grid.arena, "hits: %" PRId64, stop->hits));
  sdla_grid_print(&grid, &session->out);
  if (!session->stops.count) sdla_text_print(&session->out, "There are no breakpoints or watchpoints.\n");
  return SDLA_OK;
}

static bool uses_semaphore(const sdla_stop *stop, const sdla_point *point) {
  if (point->kind == SDLA_POINT_SIGNAL) return point->signalled == stop->agent && point->semaphore == stop->semaphore;
  if (point->kind != SDLA_POINT_START || point->channel->agent != stop->agent) return false;
  const sdla_instruction *instruction = point->issued->instruction;
  for (int i = 0; i < instruction->wait_count; i++)
    if (instruction->waits[i].semaphore == stop->semaphore) return true;
  return false;
}

static bool overlaps(const sdla_kernel *kernel, const sdla_excerpt *range, const sdla_point *point, int operand) {
  sdla_member member = point->channel->agent->member;
  const sdla_box *box = &point->issued->boxes[operand];
  sdla_level level = kernel->tensors.items[range->tensor].level;
  int32_t first = sdla_operand_member(kernel, &(sdla_turn){member, point->issued}, operand);
  bool shared = box->stage == range->stage && range->member >= first &&
                range->member < first + sdla_member_reach(kernel, member, level);
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++)
    shared &= box->start[axis] < range->start[axis] + range->extent[axis] &&
              range->start[axis] < box->start[axis] + box->extent[axis];
  return shared;
}

const sdla_instruction *sdla_excerpt_writer(const sdla_session *session, const sdla_excerpt *range) {
  const sdla_simulation *simulation = session->lockstep.simulation;
  for (int32_t i = 0; range->kernel && i < simulation->agent_count; i++) {
    const sdla_agent *agent = &simulation->agents[i];
    for (const sdla_channel *channel = agent->channels; channel < agent->channels + agent->channel_count; channel++)
      for (uint32_t number = channel->completed; number != channel->started; number++) {
        sdla_point point = {.channel = channel, .issued = sdla_lockstep_issued(&session->lockstep, channel, number)};
        const sdla_instruction *instruction = point.issued->instruction;
        for (int output = 0; point.issued != session->issued && output < sdla_instruction_output_count(instruction);
             output++)
          if (instruction->operands[output].tensor == range->tensor && overlaps(range->kernel, range, &point, output))
            return instruction;
      }
  }
  return NULL;
}

/* Through another name for the same memory, a write shows only if it changes a value. */
static bool writes_range(sdla_session *session, sdla_stop *stop, const sdla_point *point, sdla_text *news) {
  if (point->kind != SDLA_POINT_COMPLETE || point->issued->empty) return false;
  const sdla_kernel *kernel = sdla_session_kernel(session);
  const sdla_excerpt *range = &stop->range;
  const sdla_instruction *instruction = point->issued->instruction;
  bool written = false, aliased = false;
  for (int i = 0; i < sdla_instruction_output_count(instruction); i++) {
    int32_t tensor = instruction->operands[i].tensor;
    if (kernel == range->kernel && tensor == range->tensor) written |= overlaps(kernel, range, point, i);
    aliased |=
        kernel->tensors.items[tensor].parameter && session->lockstep.call->bindings[tensor].buffer == range->buffer;
  }
  if (!written && !aliased) return false;
  int64_t count = sdla_excerpt_count(range), changed = 0;
  sdla_arena *scratch = sdla_arena_child(session->scratch);
  double *now = SDLA_NEW(scratch, double, count);
  sdla_excerpt_read(session, range, now);
  for (int64_t i = 0; i < count; i++) {
    bool both_nan = isnan(now[i]) && isnan(stop->known[i]);
    if (now[i] == stop->known[i] || both_nan || changed++) continue;
    sdla_text_print(news, ": ");
    sdla_excerpt_print_place(news, range, i);
    sdla_text_print(news, " was ");
    sdla_excerpt_print_value(news, range, stop->known[i]);
    sdla_text_print(news, " and is ");
    sdla_excerpt_print_value(news, range, now[i]);
  }
  if (changed > 1) sdla_text_print(news, "; %" PRId64 " more changed", changed - 1);
  if (written && !changed) sdla_text_print(news, ": written, with the same values");
  memcpy(stop->known, now, (size_t)count * sizeof *now);
  sdla_arena_destroy(scratch);
  return written || changed;
}

static bool meets(sdla_session *session, sdla_stop *stop, const sdla_point *point, sdla_text *news) {
  switch (stop->kind) {
  case SDLA_STOP_INSTRUCTION:
    return point->kind == SDLA_POINT_START && (!stop->line || stop->line == point->issued->instruction->line) &&
           sdla_selection_has(stop->selection, sdla_session_kernel(session), point->channel->agent->member,
                              point->issued->instruction);
  case SDLA_STOP_CALL:
    return point->kind == SDLA_POINT_CALL && calls(&session->file->program, session->lockstep.call, stop->words);
  case SDLA_STOP_TIME:
    if (stop->hits || session->time_ps < stop->time_ps) return false;
    SDLA_EACH (other, session->stops)
      if (other->kind == SDLA_STOP_TIME && !other->hits && other->time_ps < stop->time_ps) return false;
    session->time_ps = stop->time_ps;
    return true;
  case SDLA_STOP_SEMAPHORE:
    if (!uses_semaphore(stop, point)) return false;
    sdla_text_print(news, ": %s, and holds ", point->kind == SDLA_POINT_SIGNAL ? "signalled" : "waited on");
    sdla_print_counters(news, &stop->agent->semaphores[stop->semaphore]);
    return true;
  case SDLA_STOP_RANGE: return writes_range(session, stop, point, news);
  }
  return false;
}

bool sdla_stops_meet(sdla_session *session, const sdla_point *point) {
  bool met = false;
  SDLA_EACH (stop, session->stops) {
    sdla_text news = {.arena = session->scratch};
    if (!meets(session, stop, point, &news)) continue;
    stop->hits++;
    if (stop->ignored > 0) {
      stop->ignored--;
      continue;
    }
    sdla_text_print(&session->out, "%s %d, %s%s\n", noun_of(stop), stop->number, stop->words, sdla_text_string(&news));
    met = true;
  }
  return met;
}

void sdla_stops_leave_call(sdla_session *session) {
  for (int32_t at = 0; at < session->stops.count; at++) {
    sdla_stop *stop = &session->stops.items[at];
    stop->range.kernel = NULL; /* the next call may bind the parameter elsewhere */
    if (stop->kind < SDLA_STOP_SEMAPHORE || (stop->kind == SDLA_STOP_RANGE && stop->range.buffer >= 0)) continue;
    sdla_text_print(&session->out, "Watchpoint %d ends with its call.\n", stop->number);
    remove_stop(session, at--);
  }
}
