/* `collective`: the cost of one collective, of a range of sizes, or of a table of them. */
#include "study/collective.h"

#include "command/cases.h"
#include "command/groups.h"
#include "command/results.h"
#include "report/summary.h"

#include <inttypes.h>
#include <string.h>

static const sdla_case_column columns[] = {{"op", true},  {"chips", true}, {"bytes", true},
                                           {"algorithm"}, {"dtype"},       {0}};

static sdla_collective_request request_of(const sdla_invocation *options) {
  return (sdla_collective_request){.collective = {(sdla_collective_kind)sdla_given(options, "op")->integer,
                                                  (sdla_algorithm)sdla_given(options, "algorithm")->integer,
                                                  (int32_t)sdla_given(options, "chips")->integer, 1},
                                   .format = (sdla_format)sdla_given(options, "dtype")->integer,
                                   .bytes = (int64_t)sdla_given(options, "bytes")->real,
                                   .verify = sdla_given(options, "verify")->integer};
}

static void put_result(sdla_invocation *invocation, const sdla_chip *chip, const sdla_collective_request *request,
                       const sdla_collective_result *result, sdla_tree object) {
  const sdla_cost *cost = &result->measurement.timing.total;
  double rate = cost->time_ps ? (double)result->bytes * 1e12 / (double)cost->time_ps : 0;
  sdla_put_cost(invocation, object, chip, cost);
  sdla_tree_integer(object, "bytes", result->bytes);
  sdla_tree_text(object, "algorithm", sdla_algorithm_names[result->algorithm]);
  sdla_tree_real(object, "algorithm_bytes_per_s", rate);
  sdla_tree_real(object, "bus_bytes_per_s", rate * result->bus_factor);
  sdla_tree_real(object, "link_use", cost->time_ps ? cost->busy_ps[SDLA_NETWORK] / (double)cost->time_ps : 0);
  sdla_put_packets(invocation, object, &cost->packets);
  if (request->verify)
    sdla_tree_boolean(object, "verified", !result->wrong);
  else
    sdla_tree_text(object, "verified", NULL);
  if (result->wrong) sdla_warn(invocation, "%s", result->wrong);
  invocation->failed |= result->wrong != NULL;
}

static sdla_status put_case(sdla_invocation *invocation, const sdla_chip *chip, sdla_collective_request request,
                            sdla_tree object, sdla_error *error) {
  sdla_arena *arena = sdla_arena_child(invocation->arena);
  sdla_collective_result result;
  SDLA_TRY(sdla_collective_measure(arena, chip, request, sdla_given_timing(invocation), sdla_given_values(invocation),
                                   &result, error));
  if (!sdla_put_findings(invocation, &result.measurement.timing.findings))
    put_result(invocation, chip, &request, &result, object);
  if (!result.bytes && request.bytes)
    sdla_warn(invocation, "%" PRId64 " B is less than a value for each chip, so nothing is moved", request.bytes);
  sdla_arena_destroy(arena);
  return SDLA_OK;
}

static sdla_status add_row(sdla_invocation *invocation, const sdla_chip *chip, const sdla_invocation *options,
                           sdla_collective_request request, sdla_tree results, sdla_error *error) {
  sdla_tree entry = sdla_tree_object(results, NULL), shape = sdla_tree_object(entry, "shape");
  sdla_tree_text(shape, "op", sdla_given(options, "op")->text);
  sdla_tree_integer(shape, "chips", request.collective.size);
  sdla_tree_integer(shape, "bytes", request.bytes);
  return put_case(invocation, chip, request, entry, error);
}

/* As in nccl-tests, a bare K, M or G is binary. */
static sdla_status given_size(const sdla_invocation *invocation, const char *name, double *out, sdla_error *error) {
  const char *text = sdla_given(invocation, name)->text;
  if (!text) return SDLA_REFUSE(error, "a range of sizes needs both -b and -e, as -b 8K -e 1G");
  size_t length = strlen(text);
  if (length && strchr("KMGkmg", text[length - 1]))
    text = sdla_arena_format(invocation->arena, "%.*s%ciB", (int)length - 1, text, text[length - 1] & ~' ');
  sdla_quantity size;
  SDLA_TRY_IN(sdla_quantity_parse(text, SDLA_BYTES, false, &size, error), error, "--%s", name);
  *out = size.value;
  return size.value >= 1 && size.value <= 0x1p50 ? SDLA_OK : SDLA_REFUSE(error, "--%s must be from 1 B to 1 PiB", name);
}

static sdla_status run_range(sdla_invocation *invocation, const sdla_chip *chip, sdla_error *error) {
  double first, last;
  sdla_cases cases;
  SDLA_TRY(
      sdla_cases_read(invocation, NULL, (const sdla_case_column[]){{"op", true}, {"chips", true}, {0}}, &cases, error));
  if (sdla_given(invocation, "bytes")->given || sdla_given(invocation, "shapes")->given)
    return SDLA_REFUSE(error, "give one of --bytes, --shapes, and a range with -b and -e");
  SDLA_TRY(given_size(invocation, "min-bytes", &first, error));
  SDLA_TRY(given_size(invocation, "max-bytes", &last, error));
  if (last < first) return SDLA_REFUSE(error, "the range of sizes is empty: -e is below -b");
  sdla_tree results = sdla_tree_list(invocation->result, "results");
  sdla_collective_request request = request_of(invocation);
  int64_t factor = sdla_given(invocation, "factor")->integer;
  for (request.bytes = (int64_t)first; (double)request.bytes <= last && !invocation->failed; request.bytes *= factor)
    SDLA_TRY(add_row(invocation, chip, invocation, request, results, error));
  return SDLA_OK;
}

static sdla_status run(sdla_invocation *invocation, sdla_error *error) {
  const char *path = sdla_given(invocation, "shapes")->text;
  const sdla_chip *chip;
  sdla_cases cases;
  SDLA_TRY(sdla_given_chip(invocation, &chip, error));
  if (sdla_given(invocation, "min-bytes")->given || sdla_given(invocation, "max-bytes")->given)
    return run_range(invocation, chip, error);
  sdla_warn_unused(invocation, "factor", "without a range of sizes, from -b to -e");
  SDLA_TRY(sdla_cases_read(invocation, path, columns, &cases, error));
  if (!path) return put_case(invocation, chip, request_of(invocation), invocation->result, error);
  sdla_tree results = sdla_tree_list(invocation->result, "results");
  for (int row = 0; row < cases.count && !invocation->failed; row++) {
    const sdla_invocation *options = &cases.items[row].invocation;
    SDLA_TRY(sdla_progress_report(&invocation->progress, "timing shapes", row, cases.count, "rows", error));
    SDLA_TRY(sdla_case_blame(&cases.items[row], add_row(invocation, chip, options, request_of(options), results, error),
                             error));
  }
  return SDLA_OK;
}

static const char *verdict(const json_t *result) {
  const json_t *verified = sdla_tree_at(result, "verified");
  return json_is_true(verified) ? "right" : json_is_false(verified) ? "WRONG" : "not checked";
}

static void summarise_table(sdla_grid *grid, const json_t *results) {
  sdla_arena *arena = grid->arena;
  size_t index;
  const json_t *row;
  SDLA_GRID_ROW(grid, "op", "chips", "size (B)", "algorithm", "time (us)", "algbw (GB/s)", "busbw (GB/s)", "link use",
                "values");
  json_array_foreach (results, index, row)
    SDLA_GRID_ROW(grid, sdla_text_at(row, "shape.op"), sdla_count_at(arena, row, "shape.chips"),
                  sdla_count_at(arena, row, "bytes"), sdla_text_at(row, "algorithm"),
                  sdla_arena_format(arena, "%.2f", sdla_number_at(row, "time_s") * 1e6),
                  sdla_arena_format(arena, "%.2f", sdla_number_at(row, "algorithm_bytes_per_s") / 1e9),
                  sdla_arena_format(arena, "%.2f", sdla_number_at(row, "bus_bytes_per_s") / 1e9),
                  sdla_percent_at(arena, row, "link_use"), verdict(row));
}

static void summarise_one(sdla_grid *grid, const json_t *result) {
  sdla_arena *arena = grid->arena;
  SDLA_GRID_ROW(grid, "algorithm", sdla_text_at(result, "algorithm"));
  SDLA_GRID_ROW(grid, "bandwidth",
                sdla_arena_format(arena, "%s of algorithm, %s of bus; the busiest link works %s of the time",
                                  sdla_quantity_at(arena, result, "algorithm_bytes_per_s", SDLA_BYTES_PER_S),
                                  sdla_quantity_at(arena, result, "bus_bytes_per_s", SDLA_BYTES_PER_S),
                                  sdla_percent_at(arena, result, "link_use")));
  sdla_summary_cost(grid, result);
  if (sdla_tree_at(result, "packets"))
    SDLA_GRID_ROW(grid, "packets",
                  sdla_arena_format(
                      arena, "%s sent, %s resent, %s marked, %s pauses", sdla_count_at(arena, result, "packets.sent"),
                      sdla_count_at(arena, result, "packets.resent"), sdla_count_at(arena, result, "packets.marked"),
                      sdla_count_at(arena, result, "packets.pauses")));
  SDLA_GRID_ROW(grid, "values", verdict(result));
}

static void summarise(sdla_text *text, const json_t *result) {
  sdla_grid grid = {.arena = text->arena};
  const json_t *results = sdla_tree_at(result, "results");
  if (results) {
    sdla_text_print(text, "Collectives");
    summarise_table(&grid, results);
  } else {
    sdla_text_print(text, "%s of %s among %s chips", sdla_text_at(result, "inputs.op"),
                    sdla_quantity_at(text->arena, result, "bytes", SDLA_BYTES),
                    sdla_count_at(text->arena, result, "inputs.chips"));
    summarise_one(&grid, result);
  }
  sdla_text_print(text, ", on %s, by the %s model\n", sdla_text_at(result, "inputs.chip"),
                  sdla_text_at(result, "inputs.network"));
  sdla_grid_print(&grid, text);
}

static const sdla_option collective_options[] = {
    {"op", SDLA_OPTION_CHOICE, "all_gather|all_reduce|reduce_scatter|all_to_all|broadcast", "the operation",
     .positional = true},
    {"chips", SDLA_OPTION_COUNT, "N", "chips that take part", .minimum = 1, .maximum = SDLA_MAX_CHIPS},
    {"bytes", SDLA_OPTION_QUANTITY, "SIZE", "the gathered buffer of all_gather, and otherwise one chip's input",
     .unit = SDLA_BYTES, .maximum = 0x1p50},
    {"min-bytes", SDLA_OPTION_TEXT, "SIZE", "the first of a range of sizes; K, M and G are binary here", .alias = "-b"},
    {"max-bytes", SDLA_OPTION_TEXT, "SIZE", "the last of them", .alias = "-e"},
    {"factor", SDLA_OPTION_COUNT, "N", "from one size to the next", "2", "-f", .minimum = 2, .maximum = 1024},
    {"shapes", SDLA_OPTION_TEXT, "FILE.csv", .help = "a collective in each row, with the columns op, chips and bytes"},
    {"algorithm", SDLA_OPTION_CHOICE, "auto|direct|ring|halving|hierarchical", "auto chooses by size and topology",
     .fallback = "auto"},
    {"dtype", SDLA_OPTION_FORMAT, "FORMAT", "of the values: fp32, fp16 or bf16", .fallback = "bf16"},
    {"verify", SDLA_OPTION_SWITCH, .help = "move real values, and check every chip's result"},
    {0},
};

/* clang-format off */
static const sdla_report_view views[] = {
  {SDLA_VIEW_LINES, "Bus bandwidth", "results",
   {{"shape.bytes", "Size", "B", true}, {"bus_bytes_per_s", "Bus bandwidth", "B/s"}}, .series = "algorithm"},
  {SDLA_VIEW_TABLE, "Collectives", "results",
   {{"shape.op", "Operation"}, {"shape.chips", "Chips"}, {"shape.bytes", "Size", "B"}, {"algorithm", "Algorithm"},
    {"time_s", "Time", "s"}, {"bus_bytes_per_s", "Bus bandwidth", "B/s"}, {"bound", "Bound by"}},
   .note = "The cards after this explain all the rows together."},
  {0},
};
/* clang-format on */

const sdla_command sdla_collective_command = {
    .name = "collective",
    .summary = "time a collective among chips, from DRAM to DRAM",
    .details = "Sizes and bandwidths are counted as nccl-tests count them.",
    .options = {collective_options, sdla_chip_options, sdla_simulation_options, sdla_explain_options},
    .examples =
        {"collective all_reduce --chips 8 --bytes 64MiB", "collective all_gather --chips 8 -b 8K -e 1G -f 4",
         "collective all_to_all --chips 12 --bytes 3MiB --verify --network packet --set network.packet.loss=0.01"},
    .run = run,
    .summarise = summarise,
    .views = views,
};
