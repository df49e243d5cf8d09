/* The points of a sweep: a grid, a seeded sample of one, or the rows of a table. */
#pragma once

#include "command/command.h"

typedef struct {
  const char *key;                /* as results spell it */
  const sdla_option *option;      /* of the swept command; NULL for a chip field */
  SDLA_LIST(const char *) values; /* of a table: one for each row, NULL where the cell is empty */
  const char *parameter;          /* the NAME that --define sets, or NULL */
} sdla_axis;

typedef struct {
  SDLA_LIST(sdla_axis) axes;
  int32_t table_axes; /* these come first, and move together */
  int64_t count;
  const int64_t *sample; /* the places in the grid, ascending; or NULL */
} sdla_space;

/* From the sweep's options. `swept` has the swept command's options. */
sdla_status sdla_space_read(sdla_invocation *sweep, const sdla_invocation *swept, sdla_space *out, sdla_error *error);
/* NULL where the point leaves the command as it is. */
const char *sdla_space_value(const sdla_space *space, int64_t point, int32_t axis);
