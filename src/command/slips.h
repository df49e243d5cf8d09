/* What a user may have meant by a command or a flag that does not exist: a slip of the keys, or another tool's word. */
#pragma once

#include "command/command.h"

/* Each gives the end of a message, from its semicolon on. */
const char *sdla_advice_on_command(sdla_arena *arena, const char *typed, const char *otherwise);
const char *sdla_advice_on_flag(const sdla_invocation *invocation, const char *typed, const char *otherwise);
