/* A command: options in, a result tree out. To add one, write a file that defines an sdla_command, and give it a row
 * in command/table.c. */
#pragma once

#include "base/progress.h"
#include "base/text.h"
#include "command/option.h"
#include "report/page.h"

#include <sdla/sdla.h>

typedef struct sdla_invocation sdla_invocation;

enum { SDLA_SCHEMA_VERSION = 1, SDLA_MAX_OPTION_GROUPS = 16, SDLA_MAX_EXAMPLES = 4 };

typedef struct {
  const char *name;    /* one or two words */
  const char *summary; /* a line, without a full stop */
  const char *details; /* more for its own help, or NULL */
  const sdla_option *options[SDLA_MAX_OPTION_GROUPS];
  const char *examples[SDLA_MAX_EXAMPLES]; /* the words after "sdla" */
  /* Fills in the invocation's result. */
  sdla_status (*run)(sdla_invocation *invocation, sdla_error *error);
  /* Appends the summary for people. The caller adds the warnings; findings are shown in its place. */
  void (*summarise)(sdla_text *text, const json_t *result);
  const sdla_report_view *views; /* its own charts and tables, which head its report; or NULL */
  const char *timed; /* the path of the object whose time --sensitivity follows; NULL for the whole result */
} sdla_command;

/* Ends with NULL. */
extern const sdla_command *const sdla_commands[];

/* A caller's array, for a buffer of a program. It is either read or written. */
typedef struct {
  const char *buffer;
  const float *input;
  float *output;
  size_t count;
} sdla_lent_array;

/* What a caller gives in place of files. */
typedef struct {
  const char *program_text; /* or NULL */
  SDLA_LIST(sdla_lent_array) arrays;
  struct sdla_description *graph; /* or NULL */
} sdla_lent;

/* One execution of a command. Start from its arena and callbacks. */
struct sdla_invocation {
  sdla_arena *arena;
  sdla_progress progress;
  sdla_text_callback *on_text;
  void *text_context;
  sdla_prompt_callback *on_prompt;
  void *prompt_context;
  sdla_lent lent;

  const sdla_command *command;
  SDLA_LIST(sdla_option_value) values;
  sdla_tree result;
  sdla_tree inputs; /* within the result: every option's value, which a command overwrites where it resolves more */
  bool failed;      /* the exit status is 1: there are findings, or a check or a target failed */
  bool wants_json;
  bool searching;                       /* it is one try of a search, which has no use for advice on what would fit */
  bool silent;                          /* another process of the same job gives the result */
  struct sdla_own_kernels *own_kernels; /* these two are NULL, or from command/kernel_options.h */
  struct sdla_dumps *dumps;
  const struct sdla_chip *chip; /* NULL, or what sdla_given_chip need not load again */

  /* See command/explain.h. */
  struct sdla_recorder *recorder; /* NULL unless an option needs it */
  sdla_profiler *profiler;        /* that gathers its calls too, or NULL */
  sdla_tree report_rows;
  const json_t *original; /* the result that --sensitivity runs the command again for, for its time alone; else NULL */

  sdla_text unfinished; /* streamed bytes that are not yet a whole character */
  bool streamed, within_line;
  bool streamed_findings; /* so the summary does not repeat them */
};

/* Finds the command that the words start with, parses the rest and runs it; or puts its help in the result. Borrows
 * the words. */
sdla_status sdla_invocation_execute(sdla_invocation *invocation, const char *const *words, int count,
                                    sdla_error *error);
/* Gives the result its common keys. */
void sdla_invocation_start_result(sdla_invocation *invocation);
/* The result of a successful execution, for people. */
const char *sdla_invocation_summary(const sdla_invocation *invocation);

/* The value of one of the command's options, by its name. */
const sdla_option_value *sdla_given(const sdla_invocation *invocation, const char *name);

/* Adds to the result's `warnings`, unless it is there already. */
void sdla_warn(sdla_invocation *invocation, const char *format, ...) SDLA_PRINTF(2);

/* Warns of each of these options that the user gave: "--NAME has no effect CAUSE". The names have a space between them.
 * One that the command lacks is passed over. */
void sdla_warn_unused(sdla_invocation *invocation, const char *names, const char *cause);

/* Passes generated text on to the caller, if it listens. A piece may end within a character. */
sdla_status sdla_stream(sdla_invocation *invocation, const char *bytes, size_t length, sdla_error *error);
