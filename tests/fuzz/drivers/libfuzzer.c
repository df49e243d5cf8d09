/* libFuzzer's entry. Its own time limit is by the wall clock, so $FUZZ_CPU_S sets one in CPU time. */
#include "fuzz/drivers/trial.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length); /* NOLINT(readability-identifier-naming) */

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  sdla_error error;
  fuzz_try(fuzz_stage(bytes, length), -1, &error);
  const char *limit_s = getenv("FUZZ_CPU_S");
  /* That signal has libFuzzer print its totals and stop. */
  if (limit_s && clock() / CLOCKS_PER_SEC >= strtol(limit_s, NULL, 10) && raise(SIGUSR1)) abort();
  return 0;
}
