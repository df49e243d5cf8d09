/* One input through the target, for both drivers. */
#pragma once

#include "fuzz/target.h"

/* Writes the input to the target's file, in a folder that goes when the process ends, and returns its path. */
const char *fuzz_stage(const void *bytes, size_t length);

/* Reads it in a fresh arena, whose allocation after the first `allocations` fails unless that is negative. Aborts if
 * the target fails without a message. */
sdla_status fuzz_try(const char *path, int64_t allocations, sdla_error *error);
