/* Simulated time, in whole picoseconds. */
#pragma once

#include <stdint.h>

/* About 13 days. Durations saturate here, so a time below it plus a few durations stays within 64 bits. */
#define SDLA_END_OF_TIME (INT64_C(1) << 60)

#define SDLA_PS_PER_S 1e12

/* Rounds up, so that nothing beats its rate, but forgives the noise of floating point. */
static inline int64_t sdla_duration_ps(double ps) {
  if (!(ps < (double)SDLA_END_OF_TIME)) return SDLA_END_OF_TIME;
  int64_t whole = (int64_t)ps;
  return whole + (ps - (double)whole > __builtin_fabs(ps) * 1e-12);
}
