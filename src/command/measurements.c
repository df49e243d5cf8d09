/* Reads a row as the flags of the `op` command that would time it, with one more for the latency. */
#include "command/measurements.h"

#include "base/csv.h"
#include "command/words.h"

static const sdla_option latency_options[] = {
    {"latency-us", SDLA_OPTION_QUANTITY, .minimum = 1e-6, .maximum = 1e12},
    {0},
};

static sdla_status find_kind(sdla_arena *arena, sdla_csv_file file, const sdla_operator_kind **out, sdla_error *error) {
  /* The operators' columns show where the header is, if it lacks the latency. */
  SDLA_LIST(sdla_csv_column) columns = {0};
  *SDLA_PUSH(arena, columns) = (sdla_csv_column){"latency_us", SDLA_CSV_REAL, true, .lookalikes = "time|duration"};
  for (const sdla_operator_kind *const *kind = sdla_operator_kinds; *kind; kind++)
    *SDLA_PUSH(arena, columns) = (sdla_csv_column){(*kind)->columns[0].name, SDLA_CSV_WHOLE};
  sdla_csv *csv;
  SDLA_TRY(sdla_csv_start(arena, file, columns.items, columns.count, &csv, error));
  sdla_csv_column *column = columns.items;
  sdla_text known = {.arena = arena};
  for (const sdla_operator_kind *const *kind = sdla_operator_kinds; *kind; kind++) {
    *column = (sdla_csv_column){(*kind)->columns[0].name, SDLA_CSV_WHOLE, true};
    *out = *kind;
    if (sdla_csv_start(arena, file, column, 1, &csv, error) == SDLA_OK) return SDLA_OK;
    sdla_text_print(&known, "%s`%s`", known.length ? " or " : "", (*kind)->command->name);
  }
  return SDLA_REFUSE(error, "%s: its columns are no operator's; name them as the flags of %s", file.path,
                     sdla_text_string(&known));
}

static sdla_status start_options(const sdla_invocation *invocation, const sdla_operator_kind *kind,
                                 sdla_invocation *out, sdla_error *error) {
  sdla_command *command = sdla_arena_copy(invocation->arena, kind->command, 1, sizeof *command);
  int groups = 0;
  while (command->options[groups]) groups++;
  command->options[groups] = latency_options;
  *out = (sdla_invocation){.arena = invocation->arena, .command = command, .result = invocation->result};
  SDLA_TRY(sdla_words_parse(out, NULL, 0, error));
  SDLA_EACH (value, out->values)
    SDLA_EACH (given, invocation->values)
      if (given->option == value->option) *value = *given;
  return SDLA_OK;
}

static sdla_status build_row(const void *context, sdla_graph *graph, sdla_error *error) {
  const sdla_measured_row *row = context;
  return row->kind->build(row->options, graph, error);
}

sdla_status sdla_measurements_read(sdla_invocation *invocation, const char *path, int table, sdla_samples *samples,
                                   sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const sdla_operator_kind *kind = NULL;
  sdla_invocation options;
  sdla_cases cases;
  sdla_csv_file file;
  SDLA_TRY(sdla_csv_load(arena, path, &file, error));
  SDLA_TRY(find_kind(arena, file, &kind, error));
  SDLA_TRY(start_options(invocation, kind, &options, error));
  SDLA_LIST(sdla_case_column) columns = {0};
  for (const sdla_case_column *column = kind->columns; column->name; column++) *SDLA_PUSH(arena, columns) = *column;
  *SDLA_PUSH(arena, columns) = (sdla_case_column){"latency-us", true};
  *SDLA_PUSH(arena, columns) = (sdla_case_column){0};
  SDLA_TRY(sdla_cases_parse(&options, file, columns.items, &cases, error));
  SDLA_EACH (each, cases) {
    SDLA_TRY(sdla_case_blame(each, sdla_operator_check(kind, &each->invocation, error), error));
    const void *row =
        sdla_arena_copy(arena, &(sdla_measured_row){kind, &each->invocation}, 1, sizeof(sdla_measured_row));
    *SDLA_PUSH(arena, *samples) = (sdla_sample){.build = build_row,
                                                .context = row,
                                                .place = each->place,
                                                .table = table,
                                                .measured_s = sdla_given(&each->invocation, "latency-us")->real / 1e6};
  }
  return SDLA_OK;
}
