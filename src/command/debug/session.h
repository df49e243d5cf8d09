/* A debugging session. The simulation calls it at every point, and at a stop it reads commands until one resumes. */
#pragma once

#include "command/debug/debugger.h"
#include "sim/lockstep.h"

/* Some values of a tensor or a buffer, as a user named them. */
typedef struct {
  const char *name; /* with its stage, subscripts and owner */
  sdla_view whole;
  int32_t rank;
  int64_t start[SDLA_MAX_RANK], extent[SDLA_MAX_RANK];
  int32_t buffer;            /* that holds them, or -1 */
  const sdla_kernel *kernel; /* NULL if they were named as a buffer's */
  int32_t tensor, member;
  int64_t stage;
} sdla_excerpt;

/* The instructions of one engine or queue, or of some members. A negative field takes any. */
typedef struct {
  int32_t engine, queue, cluster, tile; /* the tile is numbered over the whole chip */
} sdla_selection;

typedef enum {
  SDLA_STOP_INSTRUCTION,
  SDLA_STOP_CALL,
  SDLA_STOP_TIME,
  SDLA_STOP_SEMAPHORE,
  SDLA_STOP_RANGE
} sdla_stop_kind;

/* A breakpoint or a watchpoint. */
typedef struct {
  sdla_stop_kind kind;
  sdla_arena *arena; /* its own */
  int32_t number;
  const char *words; /* that set it; for a call, the kernel or the label */
  int64_t hits, ignored;
  sdla_selection selection;
  int32_t line; /* or 0 for any */
  int64_t time_ps;
  const sdla_agent *agent; /* whose semaphore it watches */
  int32_t semaphore;
  sdla_excerpt range;
  double *known; /* the range's values when it was last looked at */
} sdla_stop;

typedef enum { SDLA_RESUME_STEP, SDLA_RESUME_NEXT, SDLA_RESUME_FINISH, SDLA_RESUME_CONTINUE } sdla_resume;

typedef struct {
  sdla_invocation *invocation;
  const sdla_program_file *file;
  const char *script_path, *script; /* what is left of it; NULL at a prompt */
  int32_t script_line;
  sdla_lockstep lockstep;
  sdla_timing timing;

  sdla_arena *scratch;         /* until the next command */
  sdla_text out;               /* not yet shown */
  sdla_tree transcript, entry; /* where nobody listens to a stream */
  int64_t transcript_bytes;
  const char *last_command;
  sdla_status status; /* of a failure that ends the session */
  sdla_error *error;

  SDLA_LIST(sdla_stop) stops;
  int32_t stops_made;
  sdla_resume resume;
  int64_t steps_left, points;
  bool resumed, quit, ended;
  int64_t time_ps;
  sdla_member focus;
  const sdla_channel *channel; /* of the instruction that it stopped at, or NULL; */
  const sdla_issued *issued;   /* and that instruction */
  int32_t next_listed;
} sdla_session;

/* NULL between calls. */
static inline const sdla_kernel *sdla_session_kernel(const sdla_session *session) {
  return session->lockstep.simulation ? session->lockstep.simulation->plan->kernel : NULL;
}

/* A command takes the text after its name. */
typedef sdla_status sdla_debug_action(sdla_session *session, const char *words, sdla_error *error);

/* commands.c */
sdla_status sdla_debug_obey(sdla_session *session, const char *line, sdla_error *error);
/* Takes the next word off the front; "" if there is none. */
const char *sdla_debug_word(sdla_session *session, const char **words);
sdla_status sdla_debug_expect_end(sdla_session *session, const char *words, sdla_error *error);
sdla_status sdla_debug_need_call(const sdla_session *session, sdla_error *error);
/* Any of ENGINE, ENGINE.QUEUE, `tile N` and `cluster N`. */
sdla_status sdla_selection_parse(sdla_session *session, const char *words, sdla_selection *out, sdla_error *error);
bool sdla_selection_has(sdla_selection selection, const sdla_kernel *kernel, sdla_member member,
                        const sdla_instruction *instruction);

/* stops.c */
sdla_debug_action sdla_debug_break, sdla_debug_watch, sdla_debug_delete, sdla_debug_ignore, sdla_debug_breakpoints;
/* Says which stops a point meets, if any. */
bool sdla_stops_meet(sdla_session *session, const sdla_point *point);
/* An instruction under way, other than that of the stop, that will write some of the range; or NULL. */
const sdla_instruction *sdla_excerpt_writer(const sdla_session *session, const sdla_excerpt *range);
/* Deletes the watchpoints on what belongs to the call. */
void sdla_stops_leave_call(sdla_session *session);

/* names.c */
sdla_status sdla_excerpt_parse(sdla_session *session, const char *words, sdla_excerpt *out, sdla_error *error);
int64_t sdla_excerpt_count(const sdla_excerpt *range);
void sdla_excerpt_read(sdla_session *session, const sdla_excerpt *range, double *out);
/* Only the first values of one row. */
void sdla_excerpt_read_row(sdla_session *session, const sdla_excerpt *range, int64_t row, int64_t count, double *out);
/* As "[3, 17]", for a place in the order of sdla_excerpt_read. */
void sdla_excerpt_print_place(sdla_text *text, const sdla_excerpt *range, int64_t place);
void sdla_excerpt_print_value(sdla_text *text, const sdla_excerpt *range, double value);
/* The number of the current kernel's semaphore, and the agent that has it for the focus; or -1. */
int32_t sdla_semaphore_find(const sdla_session *session, const char *name, const sdla_agent **out);
/* The member of a level that a name means: the focus, its holder, or the first that it holds. */
const sdla_agent *sdla_focus_holder(const sdla_session *session, sdla_level level);

/* data.c */
sdla_debug_action sdla_debug_print, sdla_debug_tensors, sdla_debug_semaphores;
void sdla_print_counters(sdla_text *text, const sdla_counters *counters);

/* queues.c */
sdla_debug_action sdla_debug_queues, sdla_debug_why, sdla_debug_where, sdla_debug_list;
/* With its operands' numbers, as "copy a@1[0 +: 32], x[64 +: 32] wait(free)". */
void sdla_print_issued(sdla_text *text, const sdla_kernel *kernel, const sdla_issued *issued);
/* The time, the member and the instruction, then its line of the source. */
void sdla_session_print_stop(sdla_session *session, const char *verb);
const char *sdla_time_format(sdla_arena *arena, int64_t time_ps);
