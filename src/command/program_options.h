/* What the commands that take a PROGRAM share. They also have the chip's options. */
#pragma once

#include "command/groups.h"
#include "study/program_file.h"

/* PROGRAM, --define and --max-instructions. */
extern const sdla_option sdla_program_options[];
/* Loads it, and records its chip and its arguments in `inputs`. */
sdla_status sdla_given_program(sdla_invocation *invocation, sdla_program_file *out, sdla_error *error);
/* The same for a path from elsewhere; it needs only the chip's options. */
sdla_status sdla_load_as_given(sdla_invocation *invocation, const char *path, sdla_defines *defines,
                               sdla_program_file *out, sdla_error *error);

/* --input. */
extern const sdla_option sdla_input_options[];
/* Whether it is given, or the caller lends arrays. */
bool sdla_has_inputs(const sdla_invocation *invocation);
/* Fills the buffers that those name, and the rest from any files that the program names.
 * Warns of the inputs and weights that it leaves as zeros. */
sdla_status sdla_given_inputs(sdla_invocation *invocation, const sdla_program_file *file, sdla_values *values,
                              sdla_error *error);
/* After a run. `values` may be NULL. */
void sdla_put_values_warning(sdla_invocation *invocation, const sdla_values *values);
