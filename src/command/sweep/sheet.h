/* A sweep's results as the table that --csv writes. */
#pragma once

#include "base/csv_write.h"
#include "command/sweep/space.h"

/* Of plain values in a point's result. */
typedef SDLA_LIST(const char *) sdla_result_paths;

typedef struct {
  sdla_arena *arena;
  const sdla_space *space;
  sdla_result_paths columns;
  sdla_csv_writer writer;
} sdla_sheet;

void sdla_sheet_write_header(sdla_sheet *sheet);
/* From an entry of `results`, and its error or "". */
void sdla_sheet_write_row(sdla_sheet *sheet, const json_t *entry, const char *problem);
