/* NPL, read and lowered. */
#include "fuzz/program.h"

const char fuzz_file_name[] = "kernel.npl";

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  return fuzz_program(arena, path, false, error);
}
