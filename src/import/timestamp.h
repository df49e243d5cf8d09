/* Moments as logs and spreadsheets write them: a number of seconds, a date and a time, or a time of day. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { SDLA_TIME_NUMBER, SDLA_TIME_DATE, SDLA_TIME_OF_DAY } sdla_time_form;
typedef enum { SDLA_DAY_FIRST, SDLA_MONTH_FIRST, SDLA_DATE_ORDERS } sdla_date_order;

/* In two parts, since one double cannot hold a date to a tenth of a microsecond. One date such as 01/02/2024 cannot say
 * which order it is in, so the whole seconds are given for both. */
typedef struct {
  int64_t whole_s[SDLA_DATE_ORDERS];
  bool impossible[SDLA_DATE_ORDERS]; /* in one order at most */
  double fraction_s;
  sdla_time_form form;
  bool lacks_seconds;
} sdla_timestamp;

/* A bare number counts ticks, unless its size shows it to be Unix time in milli-, micro- or nanoseconds. */
sdla_status sdla_timestamp_parse(const char *text, int64_t ticks_per_s, sdla_timestamp *out, sdla_error *error);
sdla_timestamp sdla_timestamp_of_ticks(int64_t ticks, double fraction, int64_t ticks_per_s);

static inline double sdla_timestamp_since_s(const sdla_timestamp *moment, const sdla_timestamp *origin,
                                            sdla_date_order order) {
  return ((double)moment->whole_s[order] - (double)origin->whole_s[order]) + (moment->fraction_s - origin->fraction_s);
}
