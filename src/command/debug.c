/* `debug`: runs a program in order of simulated time, under commands from a prompt or a script. */
#include "command/debug/debugger.h"
#include "command/program_options.h"
#include "command/results.h"

enum { MOST_SCRIPT_BYTES = 16 << 20 };

static sdla_status debug(sdla_invocation *invocation, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  sdla_program_file file;
  SDLA_TRY(sdla_given_program(invocation, &file, error));
  sdla_debugger_request request = {&file, .script_path = sdla_given(invocation, "script")->text,
                                   .max_instructions = sdla_given(invocation, "max-instructions")->integer};
  if (request.script_path) {
    sdla_bytes script;
    SDLA_TRY(sdla_file_read_text(arena, request.script_path, MOST_SCRIPT_BYTES, &script, error));
    request.script = script.bytes;
  } else if (!invocation->on_prompt || !invocation->on_text || invocation->wants_json) {
    return SDLA_REFUSE(error, "%s there is no prompt, so debug needs --script FILE",
                       invocation->wants_json ? "with --json" : "here");
  }
  request.values =
      sdla_values_create(arena, file.chip, &file.program, (sdla_values_options){.threads = 1, .exact = true});
  SDLA_TRY(sdla_given_inputs(invocation, &file, request.values, error));
  sdla_findings findings;
  SDLA_TRY(sdla_debugger_run(invocation, &request, &findings, error));
  sdla_put_values_warning(invocation, request.values);
  invocation->streamed_findings = sdla_put_findings(invocation, &findings) && invocation->streamed;
  return SDLA_OK;
}

static void summarise(sdla_text *text, const json_t *result) {
  size_t index;
  const json_t *entry;
  json_array_foreach (sdla_tree_at(result, "session"), index, entry)
    sdla_text_print(text, "(sdla) %s\n%s", sdla_text_at(entry, "command"), sdla_text_at(entry, "output"));
}

static const sdla_option options[] = {
    {"script", SDLA_OPTION_TEXT, "FILE", "take the commands from a file, and leave at its end", .alias = "-x"},
    {0},
};

const sdla_command sdla_debug_command = {
    .name = "debug",
    .summary = "step through a program in simulated time, and look at its memory, queues and semaphores",
    .details = "The commands are like gdb's: step, next, continue, break, watch, print, queues and why. `help` lists "
               "them all.",
    .options = {sdla_program_options, sdla_input_options, options, sdla_chip_options},
    .examples = {"debug examples/vector_add.npl --input a=a.npy --input b=b.npy",
                 "debug step.disa --script commands.txt"},
    .run = debug,
    .summarise = summarise,
};
