/* NumPy's array files. */
#include "fuzz/target.h"

#include "import/npy.h"

const char fuzz_file_name[] = "array.npy";

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_npy array;
  return sdla_npy_read(arena, path, &array, error);
}
