/* Keeps a file that a command writes from replacing another that it reads or writes. */
#pragma once

#include "command/command.h"

/* Refuses the file to write, if it is given and any other option of the invocation names it too. It may be an option of
 * another invocation, as a sweep's is beside the command that it repeats. */
sdla_status sdla_check_is_apart(const sdla_invocation *invocation, const sdla_option_value *written, sdla_error *error);
/* Does that for each FILE that the invocation writes, and reserves it, for inputs that the command line does not name.
 * An array or a chip may be changed in place, so --output is left to each command. */
sdla_status sdla_reserve_outputs(const sdla_invocation *invocation, sdla_error *error);
