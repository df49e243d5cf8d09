/* The report: one HTML file, made of the files in src/report/web/ and a tree of data that their scripts draw. */
#pragma once

#include "base/file.h"
#include "report/tree.h"

/* A command's own views are data too: each names rows of the result and what to show of them. */
typedef enum {
  SDLA_VIEW_FIGURES = 1, /* a large number for each column; `rows` names one object */
  SDLA_VIEW_TABLE,       /* sortable, and saved as CSV */
  SDLA_VIEW_BARS,        /* a bar for each row: the first column names it, and the others are stacked */
  SDLA_VIEW_POINTS,      /* the first column is x, and each other is a y, on the second's axis */
  SDLA_VIEW_LINES,       /* the same, joined in order of x */
  SDLA_VIEW_MAP,     /* a cell for each row, placed down and across by the first two columns; the others are figures to
                        choose from, where less is better. `series` goes under the figure, and `name` in its tooltip. */
  SDLA_VIEW_VERDICT, /* of one row: a sentence that answers, one that explains, and the words of a command */
} sdla_report_kind;

typedef struct {
  const char *path; /* within a row, as "ttft_s.p90" */
  const char *label;
  /* NULL for text or a plain number; a symbol that takes prefixes, as "s", "B/s", "J" or "USD"; "share" or "+share" for
   * a fraction, without or with its sign; "@PATH" for whichever the row has there; or any word, as "tokens/s". */
  const char *unit;
  bool logarithmic; /* as an axis */
} sdla_report_column;

enum { SDLA_MAX_VIEW_COLUMNS = 14 };

/* A list of views ends with one without a kind. One is left out if it has no rows, and a column if no row has it. */
typedef struct {
  sdla_report_kind kind;
  const char *title;
  const char *rows; /* the path of a list in the result; "" is the result itself */
  sdla_report_column columns[SDLA_MAX_VIEW_COLUMNS];
  const char *note;   /* a sentence under the title, or NULL */
  const char *series; /* the path of what colours bars, points and lines, and joins the last, or NULL */
  const char *name;   /* of points and lines: the path of what their tooltips call them, or NULL */
  bool diagonal;      /* draws y = x, with both axes alike */
  double guide;       /* draws a level line at this y, unless it is 0 */
} sdla_report_view;

/* Accepts NULL. */
void sdla_put_views(sdla_tree list, const sdla_report_view *views);

/* Writes the page, and commits the output. */
sdla_status sdla_page_write(sdla_arena *arena, const json_t *data, sdla_output *output, sdla_error *error);
