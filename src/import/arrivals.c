#include "import/arrivals.h"

#include "base/integer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_REQUESTS = 100000000, HALF_A_DAY_S = 12 * 3600 };

sdla_arrivals sdla_arrivals_start(sdla_arena *arena, sdla_arena *scratch, const char *path, int64_t most,
                                  sdla_request_trace *trace) {
  size_t room = (size_t)sdla_min(most, MAX_REQUESTS);
  *trace = (sdla_request_trace){.requests = sdla_arena_reserve(arena, room * sizeof *trace->requests)};
  return (sdla_arrivals){arena, path, trace, .month_first_s = sdla_arena_reserve(scratch, room * sizeof(double))};
}

static void note(sdla_arrival_witness *witness, const sdla_arrival *arrival) {
  if (witness->line) return;
  witness->line = arrival->line;
  snprintf(witness->text, sizeof witness->text, "%s", arrival->time_text);
}

static sdla_status add_time(sdla_arrivals *arrivals, const sdla_arrival *arrival, sdla_error *error) {
  static const char *const forms[] = {"seconds", "dates", "times of day"};
  const sdla_timestamp *moment = arrival->moment, *origin = &arrivals->origin;
  sdla_request_trace *trace = arrivals->trace;
  if (moment->form != origin->form)
    return SDLA_REFUSE(error, "some times of arrival are %s and some are %s; write them all one way",
                       forms[sdla_max(moment->form, origin->form)], forms[sdla_min(moment->form, origin->form)]);
  trace->lacks_seconds &= moment->lacks_seconds;
  double arrival_s = trace->requests[trace->count].arrival_s = sdla_timestamp_since_s(moment, origin, SDLA_DAY_FIRST);
  if (moment->form == SDLA_TIME_OF_DAY && trace->count &&
      trace->requests[trace->count - 1].arrival_s - arrival_s > HALF_A_DAY_S)
    return SDLA_REFUSE(error,
                       "'%.40s' may be earlier than the row above, or on the next day; give the times their dates",
                       arrival->time_text);
  if (moment->form != SDLA_TIME_DATE) return SDLA_OK;
  arrivals->month_first_s[trace->count] = sdla_timestamp_since_s(moment, origin, SDLA_MONTH_FIRST);
  if (arrivals->month_first_s[trace->count] != arrival_s) note(&arrivals->depends_on_order, arrival);
  for (sdla_date_order order = 0; order < SDLA_DATE_ORDERS; order++) {
    if (!moment->impossible[order]) continue;
    const sdla_arrival_witness *other = &arrivals->rules_out[!order];
    if (other->line)
      return SDLA_REFUSE(
          error, "'%.40s' starts with its %s, but '%s' on line %" PRId64 " with its %s; write all dates as 2023-11-16",
          arrival->time_text, order ? "day" : "month", other->text, other->line, order ? "month" : "day");
    note(&arrivals->rules_out[order], arrival);
  }
  return SDLA_OK;
}

/* A length past 32 bits is kept as the largest, which no server takes either. */
sdla_status sdla_arrivals_add(sdla_arrivals *arrivals, const sdla_arrival *arrival, sdla_error *error) {
  sdla_request_trace *trace = arrivals->trace;
  if (trace->count == MAX_REQUESTS)
    return SDLA_REFUSE(error, "more requests than the limit of %d; split the trace", MAX_REQUESTS);
  if (!trace->count && arrival->moment) {
    trace->timed = trace->lacks_seconds = true;
    arrivals->origin = *arrival->moment;
  }
  if (trace->timed != (arrival->moment != NULL))
    return SDLA_REFUSE(error, "only some requests have a time of arrival; give one to all, or to none");
  trace->requests[trace->count] =
      (sdla_traced_request){0, (int32_t)sdla_min(arrival->lengths[0], INT32_MAX),
                            (int32_t)sdla_min(arrival->lengths[1], INT32_MAX), trace->count, -1};
  if (arrival->moment) SDLA_TRY(add_time(arrivals, arrival, error));
  trace->count++;
  return SDLA_OK;
}

static int compare_arrivals(const void *left, const void *right) {
  const sdla_traced_request *a = left, *b = right;
  return a->arrival_s != b->arrival_s ? (a->arrival_s > b->arrival_s) - (a->arrival_s < b->arrival_s) : a->row - b->row;
}

static void put_in_order(sdla_request_trace *trace) {
  sdla_traced_request *requests = trace->requests;
  for (int32_t i = 1; i < trace->count; i++) trace->reordered |= requests[i].arrival_s < requests[i - 1].arrival_s;
  if (!trace->reordered) return;
  qsort(requests, (size_t)trace->count, sizeof *requests, compare_arrivals);
  for (int32_t i = trace->count - 1; i >= 0; i--) requests[i].arrival_s -= requests[0].arrival_s;
}

/* A spreadsheet's date without its format is a count of days since 1900: these are the years 2015 to 2064. */
static bool look_like_days(const sdla_arrivals *arrivals) {
  const sdla_request_trace *trace = arrivals->trace;
  double span = trace->requests[trace->count - 1].arrival_s;
  int64_t first = arrivals->origin.whole_s[0];
  return trace->timed && arrivals->origin.form == SDLA_TIME_NUMBER && first >= 42005 && first < 60000 && span > 0 &&
         span < 31;
}

sdla_status sdla_arrivals_finish(sdla_arrivals *arrivals, sdla_error *error) {
  sdla_request_trace *trace = arrivals->trace;
  const sdla_arrival_witness *open = &arrivals->depends_on_order;
  if (!trace->count) return SDLA_REFUSE(error, "%s: it has no requests", arrivals->path);
  if (arrivals->rules_out[SDLA_DAY_FIRST].line)
    for (int32_t i = 0; i < trace->count; i++) trace->requests[i].arrival_s = arrivals->month_first_s[i];
  else if (open->line && !arrivals->rules_out[SDLA_MONTH_FIRST].line)
    return SDLA_REFUSE(error,
                       "%s:%" PRId64
                       ": '%s' is ambiguous: it may start with the day or the month, no other date in the "
                       "file tells which, and the gaps between requests depend on it; write the dates as 2023-11-16",
                       arrivals->path, open->line, open->text);
  put_in_order(trace);
  if (!trace->warning && look_like_days(arrivals))
    trace->warning = sdla_arena_format(arrivals->arena,
                                       "%s: the times are read as seconds, but may be a spreadsheet's dates, which "
                                       "count days; if they are, format them as dates or add --speed-up 1.1574e-5",
                                       arrivals->path);
  return SDLA_OK;
}
