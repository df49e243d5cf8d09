/* For import/requests*.c: gathers a trace's requests, and settles what only all of their times together can tell. */
#pragma once

#include "import/requests.h"
#include "import/timestamp.h"

/* One that a message may quote. */
typedef struct {
  int64_t line;
  char text[48];
} sdla_arrival_witness;

typedef struct {
  sdla_arena *arena; /* the trace's */
  const char *path;
  sdla_request_trace *trace;
  sdla_timestamp origin;
  double *month_first_s; /* the trace has the other reading, until the end */
  sdla_arrival_witness rules_out[SDLA_DATE_ORDERS], depends_on_order;
} sdla_arrivals;

typedef struct {
  int64_t line;
  int64_t lengths[2];           /* of the prompt and the answer */
  const sdla_timestamp *moment; /* or NULL */
  const char *time_text;        /* as the file spells it, unless it is a number of JSON's */
} sdla_arrival;

/* With room for `most` requests. What only reading needs goes in `scratch`. */
sdla_arrivals sdla_arrivals_start(sdla_arena *arena, sdla_arena *scratch, const char *path, int64_t most,
                                  sdla_request_trace *trace);
/* The message does not give the place. */
sdla_status sdla_arrivals_add(sdla_arrivals *arrivals, const sdla_arrival *arrival, sdla_error *error);
/* Chooses the order of day and month, and sorts the requests. */
sdla_status sdla_arrivals_finish(sdla_arrivals *arrivals, sdla_error *error);
