/* Assembly text, read, timed and checked. */
#include "fuzz/program.h"

const char fuzz_file_name[] = "program.disa";

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  return fuzz_program(arena, path, true, error);
}
