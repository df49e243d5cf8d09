/* Shows where a stopped program is: its source, its queues, and what they wait for. */
#include "command/debug/session.h"

#include "isa/assembly_instruction.h"
#include "sim/values/flow.h"

#include <inttypes.h>
#include <string.h>

enum { LINES_LISTED = 10, MOST_QUEUED_SHOWN = 6 };

const char *sdla_time_format(sdla_arena *arena, int64_t time_ps) {
  return sdla_arena_format(arena, "%" PRId64 ".%03d ns", time_ps / 1000, (int)(time_ps % 1000));
}

static void print_syncs(sdla_text *text, const sdla_kernel *kernel, const char *word, const sdla_sync *syncs,
                        int count) {
  for (int i = 0; i < count; i++)
    sdla_sync_print(text, word, kernel->semaphores.items[syncs[i].semaphore].name, syncs[i].count);
}

void sdla_print_issued(sdla_text *text, const sdla_kernel *kernel, const sdla_issued *issued) {
  const sdla_instruction *instruction = issued->instruction;
  sdla_text_print(text, "%s", instruction->mode ? "mode" : sdla_opcode_names[instruction->opcode]);
  for (int i = 0; i < instruction->operand_count; i++) {
    bool first_input = instruction->opcode == SDLA_VECTOR && i == instruction->expression->output_count;
    sdla_text_print(text, "%s ", first_input ? " <-" : i ? "," : "");
    sdla_box_print(text, &kernel->tensors.items[instruction->operands[i].tensor], &instruction->operands[i],
                   &issued->boxes[i]);
  }
  if (instruction->opcode == SDLA_MATMUL && issued->scalars[0]) sdla_text_print(text, " accumulate");
  for (int i = 0; instruction->opcode == SDLA_VECTOR && i < instruction->scalar_count; i++)
    sdla_text_print(text, "%s%" PRId64 "%s", i ? ", " : " scalars(", issued->scalars[i],
                    i + 1 == instruction->scalar_count ? ")" : "");
  print_syncs(text, kernel, "wait", instruction->waits, instruction->wait_count);
  print_syncs(text, kernel, "signal", instruction->signals, instruction->signal_count);
}

/* Gives how many of the lines there were. */
static int32_t print_source(sdla_session *session, int64_t first, int32_t count) {
  const char *text = session->file->source_text;
  int32_t shown = 0;
  for (int64_t line = 1; *text && shown < count; line++) {
    size_t length = strcspn(text, "\n");
    if (line >= first) sdla_text_print(&session->out, "%-5" PRId64 " %.*s\n", line, (int)strcspn(text, "\r\n"), text);
    shown += line >= first;
    text += length + (text[length] != 0);
  }
  return shown;
}

static void print_call(sdla_session *session) {
  const sdla_kernel *kernel = sdla_session_kernel(session);
  const int64_t *arguments = session->lockstep.simulation->agents->control.registers + SDLA_FIRST_ARGUMENT;
  sdla_text_print(&session->out, "kernel %s", kernel->name);
  for (int i = 0, count = kernel->registers.arguments.count; i < count; i++)
    sdla_text_print(&session->out, "%s%s = %" PRId64 "%s", i ? ", " : "(", kernel->registers.arguments.items[i],
                    arguments[i], i + 1 == count ? ")" : "");
}

static void print_queue_name(sdla_text *text, sdla_member member, const sdla_instruction *instruction) {
  sdla_text_print(text, "%s.%d of ", sdla_engines[instruction->engine].name, instruction->queue);
  sdla_print_member(text, member);
}

void sdla_session_print_stop(sdla_session *session, const char *verb) {
  sdla_text *out = &session->out;
  sdla_text_print(out, "At %s, ", sdla_time_format(session->scratch, session->time_ps));
  if (!session->channel) {
    print_call(session);
    sdla_text_print(out, " %s.\n", verb);
    return;
  }
  print_queue_name(out, session->channel->agent->member, session->issued->instruction);
  sdla_text_print(out, " %s ", verb);
  sdla_print_issued(out, sdla_session_kernel(session), session->issued);
  sdla_text_print(out, "\n");
  if (session->issued->instruction->line) print_source(session, session->issued->instruction->line, 1);
}

sdla_status sdla_debug_where(sdla_session *session, const char *words, sdla_error *error) {
  SDLA_TRY(sdla_debug_expect_end(session, words, error));
  SDLA_TRY(sdla_debug_need_call(session, error));
  sdla_text_print(&session->out, "Call %" PRId64 ", of ", session->timing.total.calls + 1);
  print_call(session);
  if (session->lockstep.call->label) sdla_text_print(&session->out, " as %s", session->lockstep.call->label);
  sdla_text_print(&session->out, ", with the focus on ");
  sdla_print_member(&session->out, session->focus);
  sdla_text_print(&session->out, ".\n");
  sdla_session_print_stop(session, session->channel ? "is at" : "is stopped");
  return SDLA_OK;
}

sdla_status sdla_debug_list(sdla_session *session, const char *words, sdla_error *error) {
  const sdla_kernel *kernel = sdla_session_kernel(session);
  int64_t middle = kernel && kernel->instructions.count ? kernel->instructions.items->line : 1;
  if (session->channel) middle = session->issued->instruction->line;
  if (*words) SDLA_TRY(sdla_count_parse(words, &middle, error));
  int64_t first = session->next_listed && !*words ? session->next_listed
                                                  : sdla_max(middle, LINES_LISTED / 2) - (LINES_LISTED / 2 - 1);
  int32_t shown = print_source(session, first, LINES_LISTED);
  if (!shown) return SDLA_REFUSE(error, "%s ends before line %" PRId64, session->file->source, first);
  session->next_listed = (int32_t)first + shown;
  return SDLA_OK;
}

/* Any instruction that goes to the channel. */
static const sdla_instruction *user_of(const sdla_channel *channel) {
  const sdla_task *task = channel->agent->tasks;
  while (task->channel != channel) task++;
  return task->profile->instruction;
}

static void print_idleness(sdla_session *session, const sdla_channel *channel) {
  const sdla_agent *agent = channel->agent;
  sdla_text *out = &session->out;
  if (channel->started != channel->pushed) {
    sdla_text_print(out, channel->started - channel->completed == channel->in_flight
                             ? " has as many in flight as it may"
                             : " is about to start its next instruction");
  } else if (channel->completed != channel->started) {
    sdla_text_print(out, " has done its work, and its latency has not passed");
  } else if (agent->full) {
    const sdla_instruction *user = user_of(agent->full);
    sdla_text_print(out, " is empty: its control processor waits for room in %s.%d", sdla_engines[user->engine].name,
                    user->queue);
  } else if (agent->loading) {
    sdla_text_print(out, " is empty: its control processor waits for a load");
  } else {
    sdla_text_print(out, agent->control.next == agent->control.end ? " is empty, and its control program has ended"
                                                                   : " is empty so far");
  }
}

static int64_t awaited_value(const sdla_channel *channel) {
  const sdla_counters *counters = &channel->agent->semaphores[channel->wait->semaphore];
  return counters->counts[counters->next_wait];
}

static void print_state(sdla_session *session, const sdla_channel *channel) {
  sdla_text *out = &session->out;
  const sdla_lockstep *lockstep = &session->lockstep;
  print_queue_name(out, channel->agent->member, user_of(channel));
  if (channel->state == SDLA_CHANNEL_WAITING) {
    sdla_text_print(out, " waits at line %d for %d of semaphore %s, which holds %" PRId64,
                    sdla_lockstep_issued(lockstep, channel, channel->started)->instruction->line, channel->wait->count,
                    sdla_session_kernel(session)->semaphores.items[channel->wait->semaphore].name,
                    awaited_value(channel));
  } else if (channel->state == SDLA_CHANNEL_SERVING) {
    sdla_text_print(out, " is busy with line %d",
                    sdla_lockstep_issued(lockstep, channel, channel->released)->instruction->line);
  } else if (channel->state == SDLA_CHANNEL_EARLY) {
    int64_t ahead_ps = sdla_channel_slot(channel, channel->started)->time_ps - lockstep->simulation->now_ps;
    sdla_text_print(out, " waits for its control processor, until %s",
                    sdla_time_format(session->scratch, sdla_lockstep_time_ps(lockstep) + ahead_ps));
  } else {
    print_idleness(session, channel);
  }
  sdla_text_print(out, "\n");
}

static void print_queue(sdla_session *session, const sdla_channel *channel) {
  print_state(session, channel);
  uint32_t count = channel->pushed - channel->completed;
  for (uint32_t i = 0; i < count && i < MOST_QUEUED_SHOWN; i++) {
    const sdla_issued *issued = sdla_lockstep_issued(&session->lockstep, channel, channel->completed + i);
    const char *state = i < channel->released - channel->completed  ? "in flight"
                        : i < channel->started - channel->completed ? "working"
                                                                    : "queued";
    sdla_text_print(&session->out, "  %-9s  line %d: ", state, issued->instruction->line);
    sdla_print_issued(&session->out, sdla_session_kernel(session), issued);
    sdla_text_print(&session->out, "\n");
  }
  if (count > MOST_QUEUED_SHOWN) sdla_text_print(&session->out, "  and %u more\n", count - MOST_QUEUED_SHOWN);
}

typedef void channel_printer(sdla_session *session, const sdla_channel *channel);

/* Unless a member is named, it takes the focus and those that hold it; for an engine, those that it holds too. */
static sdla_status print_selected(sdla_session *session, const char *words, channel_printer *print, sdla_error *error) {
  SDLA_TRY(sdla_debug_need_call(session, error));
  bool all = strcmp(words, "all") == 0;
  sdla_selection selection;
  SDLA_TRY(sdla_selection_parse(session, all ? "" : words, &selection, error));
  bool anywhere = all || selection.tile >= 0 || selection.cluster >= 0, found = false;
  const sdla_simulation *simulation = session->lockstep.simulation;
  for (const sdla_agent *agent = simulation->agents; agent < simulation->agents + simulation->agent_count; agent++) {
    bool near = sdla_members_are_related(agent->member, session->focus) &&
                (agent->member.level <= session->focus.level || selection.engine >= 0);
    for (int32_t i = 0; (anywhere || near) && i < agent->channel_count; i++) {
      if (!sdla_selection_has(selection, simulation->plan->kernel, agent->member, user_of(&agent->channels[i])))
        continue;
      print(session, &agent->channels[i]);
      found = true;
    }
  }
  if (!found) sdla_text_print(&session->out, "This kernel uses no such queue here.\n");
  return SDLA_OK;
}

sdla_status sdla_debug_queues(sdla_session *session, const char *words, sdla_error *error) {
  return print_selected(session, words, print_queue, error);
}

typedef struct {
  const sdla_channel *channel;
  const sdla_instruction *instruction;
  int64_t sent; /* by the member so far, as far as is known */
} signaller;

/* The member's queue that can signal soonest: one that holds a signal, or else one that its code may yet push one to.
 */
static signaller signaller_in(const sdla_session *session, const sdla_agent *agent, int32_t semaphore) {
  for (const sdla_channel *channel = agent->channels; channel < agent->channels + agent->channel_count; channel++)
    for (uint32_t number = channel->completed; number != channel->pushed; number++) {
      const sdla_instruction *queued = sdla_lockstep_issued(&session->lockstep, channel, number)->instruction;
      if (sdla_instruction_signals(queued, semaphore)) return (signaller){channel, queued, channel->completed};
    }
  bool ended = agent->control.next == agent->control.end && !agent->full && !agent->loading;
  for (int32_t i = 0; !ended && i < session->lockstep.simulation->plan->counts[agent->member.level]; i++) {
    const sdla_task *task = &agent->tasks[i];
    if (sdla_instruction_signals(task->profile->instruction, semaphore))
      return (signaller){task->channel, task->profile->instruction, task->channel->completed};
  }
  return (signaller){0};
}

/* The queue that has to move before this one can, or NULL. Of several signallers, it takes the one furthest behind. */
static const sdla_channel *blame(sdla_session *session, const sdla_channel *channel) {
  const sdla_simulation *simulation = session->lockstep.simulation;
  const sdla_agent *own = channel->agent;
  if (channel->completed == channel->pushed)
    return own->full ? own->full : own->loading == channel ? NULL : own->loading;
  if (channel->state != SDLA_CHANNEL_WAITING || awaited_value(channel) >= channel->wait->count) return NULL;
  signaller last = {0};
  int count = 0;
  for (const sdla_agent *agent = simulation->agents; agent < simulation->agents + simulation->agent_count; agent++) {
    signaller found = sdla_members_are_related(agent->member, own->member)
                          ? signaller_in(session, agent, channel->wait->semaphore)
                          : (signaller){0};
    if (found.channel && (!count++ || found.sent < last.sent)) last = found;
  }
  if (!count) {
    sdla_text_print(&session->out, "  nothing is left that could signal it\n");
    return NULL;
  }
  sdla_text_print(&session->out, "  line %d signals it", last.instruction->line);
  if (count > 1) sdla_text_print(&session->out, ", on %d members that have yet to finish", count);
  sdla_text_print(&session->out, "\n");
  return last.channel;
}

static void explain(sdla_session *session, const sdla_channel *channel) {
  SDLA_LIST(const sdla_channel *) path = {0};
  for (; channel; channel = blame(session, channel)) {
    if (path.count) sdla_text_print(&session->out, "  ");
    SDLA_EACH (seen, path) {
      if (*seen != channel) continue;
      print_queue_name(&session->out, channel->agent->member, user_of(channel));
      sdla_text_print(&session->out, " closes the cycle\n");
      return;
    }
    *SDLA_PUSH(session->scratch, path) = channel;
    print_state(session, channel);
  }
}

sdla_status sdla_debug_why(sdla_session *session, const char *words, sdla_error *error) {
  return print_selected(session, words, explain, error);
}
