#include "report/page.h"

#include "base/embedded.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#define FOLDER "src/report/web/"

static void put_column(sdla_tree entry, const sdla_report_column *column) {
  sdla_tree_text(entry, "path", column->path);
  sdla_tree_text(entry, "label", column->label);
  sdla_tree_text(entry, "unit", column->unit);
  sdla_tree_boolean(entry, "logarithmic", column->logarithmic);
}

void sdla_put_views(sdla_tree list, const sdla_report_view *views) {
  static const char *const kinds[] = {"", "figures", "table", "bars", "points", "lines", "map", "verdict"};
  for (const sdla_report_view *view = views; view && view->kind; view++) {
    sdla_tree entry = sdla_tree_object(list, NULL), columns = sdla_tree_list(entry, "columns");
    sdla_tree_text(entry, "kind", kinds[view->kind]);
    sdla_tree_text(entry, "title", view->title);
    sdla_tree_text(entry, "rows", view->rows);
    sdla_tree_text(entry, "note", view->note);
    sdla_tree_text(entry, "series", view->series);
    sdla_tree_text(entry, "name", view->name);
    sdla_tree_boolean(entry, "diagonal", view->diagonal);
    sdla_tree_real(entry, "guide", view->guide);
    for (int i = 0; i < SDLA_MAX_VIEW_COLUMNS && view->columns[i].path; i++)
      put_column(sdla_tree_object(columns, NULL), &view->columns[i]);
  }
}

/* These characters occur only within JSON's strings. Spelled as escapes, they can neither end the script element that
 * holds the data nor open a comment. */
static int write_data(const char *bytes, size_t length, void *output) {
  const char *end = bytes + length, *plain = bytes;
  for (const char *at = bytes; at < end; at++) {
    if (*at != '<' && *at != '>' && *at != '&') continue;
    char escape[8];
    sdla_output_write(output, plain, (size_t)(at - plain));
    sdla_output_write(output, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", (unsigned)*at));
    plain = at + 1;
  }
  sdla_output_write(output, plain, (size_t)(end - plain));
  return 0;
}

/* The template has {{data}}, and {{NAME}} for each other file of its folder. */
sdla_status sdla_page_write(sdla_arena *arena, const json_t *data, sdla_output *output, sdla_error *error) {
  const char *rest = sdla_embedded_find(FOLDER "page.html")->text;
  for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
    sdla_output_write(output, rest, (size_t)(mark - rest));
    const char *name = sdla_arena_format(arena, "%.*s", (int)strcspn(mark + 2, "}"), mark + 2);
    if (strcmp(name, "data") == 0) {
      if (json_dump_callback(data, write_data, output, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9)))
        sdla_arena_exhausted(arena);
      continue;
    }
    const sdla_embedded_file *file = sdla_embedded_find(sdla_arena_format(arena, FOLDER "%s", name));
    assert(file);
    sdla_output_write(output, file->text, file->length);
  }
  sdla_output_write(output, rest, strlen(rest));
  return sdla_output_commit(output, error);
}
