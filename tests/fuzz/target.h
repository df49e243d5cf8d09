/* What a fuzz target defines. The drivers write each input to a file of that name, in a folder of their own. */
#pragma once

#include "base/file.h"

extern const char fuzz_file_name[];

/* Any input gives a status, and seeds give SDLA_OK. The drivers hold a guard on the arena. */
sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error);
