/* The steps of committing an output, for a folder whose files must all be whole before any has a name. */
#pragma once

#include "base/file.h"

/* Opens an output that lies beside `place` until it is named. Its errors give `path`. */
sdla_status sdla_output_open_beside(sdla_arena *arena, const char *place, const char *path, sdla_output **out,
                                    sdla_error *error);
/* Puts all that was written on the disk. */
sdla_status sdla_output_settle(sdla_output *output, sdla_error *error);
/* Closes a settled output under a name on the same file system, in place of any file that has it. */
sdla_status sdla_output_name(sdla_output *output, const char *target, sdla_error *error);

/* A name beside the path that nothing has yet. */
const char *sdla_temporary_name(sdla_arena *arena, const char *path);
