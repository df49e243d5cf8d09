/* Decides at each point whether to stop, and reads commands from the script or the prompt. */
#include "command/debug/session.h"

#include <string.h>

enum { POINTS_PER_REPORT = 1 << 12, LONGEST_COMMAND = 1 << 16, MOST_TRANSCRIPT_MIB = 64, ENTRY_BYTES = 256 };

static void fail(sdla_session *self, sdla_status status) {
  if (self->status == SDLA_OK) self->status = status;
  self->quit |= status != SDLA_OK;
}

static void flush(sdla_session *self) {
  if (self->transcript.json) {
    if (self->entry.json) sdla_tree_text(self->entry, "output", sdla_text_string(&self->out));
    self->transcript_bytes += ENTRY_BYTES + (int64_t)self->out.length;
    if (self->transcript_bytes > MOST_TRANSCRIPT_MIB << 20 && self->status == SDLA_OK)
      fail(self, SDLA_REFUSE(self->error, "%s:%d: a result holds at most %d MiB of a session; leave out --json",
                             self->script_path, self->script_line, MOST_TRANSCRIPT_MIB));
  } else if (self->out.length && self->status == SDLA_OK) {
    fail(self, sdla_stream(self->invocation, self->out.bytes, self->out.length, self->error));
  }
  self->out = (sdla_text){.arena = self->scratch};
}

/* NULL at the end of the input. */
static const char *read_command(sdla_session *self) {
  sdla_invocation *invocation = self->invocation;
  if (!self->script) {
    const char *line = invocation->on_prompt(invocation->prompt_context, "(sdla) ");
    return line && !line[strspn(line, " \t\r\n")] ? self->last_command : line;
  }
  while (*self->script) {
    const char *line = self->script + strspn(self->script, " \t");
    size_t length = strcspn(line, "\r\n");
    self->script = line + length + (line[length] == '\r');
    self->script += *self->script == '\n';
    self->script_line++;
    if (length && *line != '#') return sdla_arena_format(self->scratch, "%.*s", (int)length, line);
  }
  return NULL;
}

static void take_command(sdla_session *self) {
  sdla_arena *previous = self->scratch;
  self->scratch = sdla_arena_child(self->invocation->arena);
  self->last_command = sdla_arena_format(self->scratch, "%s", self->last_command);
  flush(self);
  sdla_arena_destroy(previous);
  self->entry.json = NULL;
  const char *line = self->quit ? NULL : read_command(self);
  if (!line) {
    self->quit = true;
    return;
  }
  line = self->last_command = sdla_arena_format(self->scratch, "%.*s", (int)strcspn(line, "\r\n"), line);
  if (strlen(line) > LONGEST_COMMAND && self->script) {
    fail(self, SDLA_REFUSE(self->error, "%s:%d: a command has at most %d bytes", self->script_path, self->script_line,
                           LONGEST_COMMAND));
    return;
  }
  if (self->transcript.json) {
    self->entry = sdla_tree_object(self->transcript, NULL);
    sdla_tree_text(self->entry, "command", line);
  } else if (self->script) {
    sdla_text_print(&self->out, "(sdla) %s\n", line);
  }
  sdla_error error;
  sdla_status status = sdla_debug_obey(self, line, &error);
  if (status == SDLA_OK) return;
  if (self->script) {
    flush(self);
    fail(self, SDLA_FAIL(self->error, status, "%s:%d: %s", self->script_path, self->script_line, error.message));
  } else {
    sdla_text_print(&self->out, "%s\n", error.message);
  }
}

static void converse(sdla_session *self) {
  self->next_listed = 0;
  for (self->resumed = false; !self->resumed && !self->quit;) take_command(self);
}

static bool print_fault(sdla_session *self) {
  SDLA_EACH (finding, self->timing.findings)
    sdla_text_print(&self->out, "Stopped at %s by a fault.\n%s: %s\n", sdla_time_format(self->scratch, self->time_ps),
                    sdla_finding_names[finding->kind], finding->message);
  return self->timing.findings.count > 0;
}

static bool completes_steps(sdla_session *self, const sdla_point *point) {
  if (self->resume == SDLA_RESUME_CONTINUE) return false;
  if (point->kind == SDLA_POINT_RETURN) return self->resume != SDLA_RESUME_STEP;
  if (point->kind != SDLA_POINT_START || self->resume == SDLA_RESUME_FINISH) return false;
  bool in_focus = memcmp(&point->channel->agent->member, &self->focus, sizeof self->focus) == 0;
  return (self->resume == SDLA_RESUME_STEP || in_focus) && --self->steps_left == 0;
}

/* At a prompt, an interruption only stops the program. */
static bool is_interrupted(sdla_session *self) {
  if (++self->points % POINTS_PER_REPORT) return false;
  sdla_status status =
      sdla_progress_report(&self->invocation->progress, "running", self->points, 0, "events", self->error);
  if (status == SDLA_OK) return false;
  if (self->script) fail(self, status);
  sdla_text_print(&self->out, "Interrupted.\n");
  return true;
}

static bool on_point(void *context, const sdla_point *point) {
  sdla_session *self = context;
  static const char *const verbs[] = {
      [SDLA_POINT_CALL] = "is called",     [SDLA_POINT_TIME] = "is running",  [SDLA_POINT_START] = "starts",
      [SDLA_POINT_COMPLETE] = "completes", [SDLA_POINT_SIGNAL] = "completes", [SDLA_POINT_RETURN] = "returns"};
  bool first = self->points == 0, returns = point->kind == SDLA_POINT_RETURN;
  self->time_ps = sdla_lockstep_time_ps(&self->lockstep);
  self->channel = point->channel;
  self->issued = point->issued;
  if (point->kind == SDLA_POINT_CALL) self->focus = (sdla_member){.level = SDLA_TILE};
  if (returns && print_fault(self)) {
    self->ended = true;
    converse(self);
    return !self->quit;
  }
  bool stops = sdla_stops_meet(self, point);
  stops |= completes_steps(self, point);
  stops |= is_interrupted(self);
  if (stops || first) {
    if (self->channel) self->focus = self->channel->agent->member;
    sdla_session_print_stop(self, verbs[point->kind]);
    converse(self);
  }
  /* A stop at a time comes before its point, which a later one may meet too. */
  if (stops && point->kind == SDLA_POINT_TIME && !self->quit) return on_point(self, point);
  if (returns) sdla_stops_leave_call(self);
  return !self->quit;
}

sdla_status sdla_debugger_run(sdla_invocation *invocation, const sdla_debugger_request *request, sdla_findings *out,
                              sdla_error *error) {
  const sdla_program_file *file = request->file;
  sdla_error own_error; /* the execution's would be overwritten as it unwinds */
  sdla_session self = {invocation,
                       file,
                       request->script_path,
                       request->script,
                       .last_command = "",
                       .error = &own_error,
                       .resume = SDLA_RESUME_CONTINUE};
  self.lockstep = (sdla_lockstep){request->values, on_point, &self};
  self.scratch = sdla_arena_child(invocation->arena);
  self.out = (sdla_text){.arena = self.scratch};
  if (invocation->wants_json || !invocation->on_text) self.transcript = sdla_tree_list(invocation->result, "session");
  sdla_status status = sdla_lockstep_execute(&self.lockstep, file->chip, &file->program, file->arguments,
                                             request->max_instructions, invocation->arena, &self.timing, error);
  if (!self.quit) {
    SDLA_TRY(status);
    self.time_ps = self.timing.total.time_ps;
    if (!print_fault(&self))
      sdla_text_print(&self.out, "The program has ended, at %s.\n", sdla_time_format(self.scratch, self.time_ps));
    self.ended = true;
    self.channel = NULL;
    converse(&self);
  }
  flush(&self);
  if (self.status != SDLA_OK) *error = own_error;
  sdla_tree_boolean(invocation->result, "ended", self.ended);
  sdla_tree_real(invocation->result, "time_s", (double)self.time_ps / SDLA_PS_PER_S);
  *out = self.timing.findings;
  return self.status;
}
