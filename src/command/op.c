/* `op gemm`, `op attention` and `op conv`: the cost of one operator, for a shape or for a table of shapes. */
#include "command/op.h"

#include "command/groups.h"
#include "command/results.h"
#include "import/workload/general.h"
#include "report/summary.h"
#include "study/operators.h"

extern const sdla_command sdla_op_gemm_command, sdla_op_attention_command, sdla_op_conv_command;

static int64_t count_of(const sdla_invocation *options, const char *name) { return sdla_given(options, name)->integer; }

static sdla_status build_gemm(const sdla_invocation *options, sdla_graph *graph, sdla_error *error) {
  sdla_gemm_shape shape = {count_of(options, "m"), count_of(options, "n"), count_of(options, "k")};
  return sdla_gemm_graph(graph, shape, sdla_given_formats(options), error);
}

static sdla_status build_attention(const sdla_invocation *options, sdla_graph *graph, sdla_error *error) {
  sdla_attention_shape shape = {count_of(options, "batch"),    count_of(options, "q-len"),
                                count_of(options, "kv-len"),   count_of(options, "heads"),
                                count_of(options, "kv-heads"), count_of(options, "head-dim"),
                                count_of(options, "window")};
  return sdla_attention_graph(graph, shape, sdla_given_formats(options), error);
}

static sdla_status build_convolution(const sdla_invocation *options, sdla_graph *graph, sdla_error *error) {
  int64_t taps = count_of(options, "kernel");
  sdla_convolution_shape shape = {count_of(options, "batch"),    count_of(options, "height"),
                                  count_of(options, "width"),    count_of(options, "channels"),
                                  count_of(options, "filters"),  {taps, taps},
                                  count_of(options, "stride"),   count_of(options, "padding"),
                                  count_of(options, "dilation"), count_of(options, "groups")};
  sdla_general general = {graph->arena, "the convolution", .unrolls_convolutions = graph->unrolls_convolutions};
  sdla_model_formats formats = sdla_given_formats(options);
  sdla_general_graph built;
  SDLA_TRY(sdla_general_add_convolution(&general, "conv", &shape, error));
  SDLA_TRY(sdla_general_build(graph->arena, &general, &formats, &built, error));
  if (built.warnings.count)
    return SDLA_REFUSE(error, "only a pointwise convolution takes a block-scaled or sparse format; try fp8");
  *graph = built.graph;
  return SDLA_OK;
}

static const sdla_case_column convolution_columns[] = {
    {"channels", true}, {"filters", true}, {"height", true}, {"width", true}, {"kernel", true}, {"batch"},
    {"stride"},         {"padding"},       {"dilation"},     {"groups"},      {"dtype"},        {0}};
static const sdla_operator_kind convolution = {&sdla_op_conv_command, convolution_columns, "kv network",
                                               build_convolution};

static const sdla_operator_kind gemm = {
    &sdla_op_gemm_command, (const sdla_case_column[]){{"m", true}, {"n", true}, {"k", true}, {"dtype"}, {0}},
    "kv network", build_gemm};

static const sdla_case_column attention_columns[] = {{"batch", true}, {"q-len", true},    {"kv-len", true},
                                                     {"heads", true}, {"kv-heads", true}, {"head-dim", true},
                                                     {"window"},      {"dtype"},          {0}};
static const sdla_operator_kind attention = {&sdla_op_attention_command, attention_columns,
                                             "weights sparsity accumulate rounding overflow scale-rule network",
                                             build_attention};

const sdla_operator_kind *const sdla_operator_kinds[] = {&gemm, &attention, NULL};

sdla_status sdla_operator_check(const sdla_operator_kind *kind, const sdla_invocation *options, sdla_error *error) {
  sdla_graph graph = {.arena = sdla_arena_child(options->arena)};
  SDLA_TRY(kind->build(options, &graph, error));
  sdla_arena_destroy(graph.arena);
  return SDLA_OK;
}

static sdla_status put_case(sdla_invocation *invocation, const sdla_operator_kind *kind, const sdla_invocation *options,
                            const sdla_chip *chip, sdla_tree object, sdla_error *error) {
  sdla_graph graph = {.arena = sdla_arena_child(invocation->arena),
                      .unrolls_convolutions = sdla_chip_is_systolic(chip)};
  sdla_measurement measurement;
  SDLA_TRY(kind->build(options, &graph, error));
  sdla_operator_as_called(&graph, chip);
  SDLA_TRY(sdla_measure_as_given(invocation, &graph, chip, &measurement, error));
  if (!invocation->failed) sdla_put_cost(invocation, object, chip, &measurement.timing.total);
  sdla_arena_destroy(graph.arena);
  return SDLA_OK;
}

sdla_tree sdla_operator_add_result(sdla_tree results, const sdla_operator_kind *kind, const sdla_invocation *options) {
  sdla_tree entry = sdla_tree_object(results, NULL), shape = sdla_tree_object(entry, "shape");
  for (const sdla_case_column *column = kind->columns; column->name; column++)
    sdla_option_record(sdla_given(options, column->name), shape);
  return entry;
}

static sdla_status run_operator(sdla_invocation *invocation, const sdla_operator_kind *kind, sdla_error *error) {
  const char *path = sdla_given(invocation, "shapes")->text;
  const sdla_chip *chip;
  sdla_cases cases;
  SDLA_TRY(sdla_cases_read(invocation, path, kind->columns, &cases, error));
  SDLA_TRY(sdla_given_chip(invocation, &chip, error));
  sdla_model_formats formats;
  SDLA_TRY(sdla_resolve_formats(invocation, NULL, &formats, error));
  if (!path) sdla_warn_of_idle_casts(invocation, &formats);
  sdla_warn_unused(invocation, kind->unused_options,
                   sdla_arena_format(invocation->arena, "on `%s`", invocation->command->name));
  if (!path) return put_case(invocation, kind, invocation, chip, invocation->result, error);

  /* A bad last row should not cost the time of all the others. */
  SDLA_EACH (each, cases) SDLA_TRY(sdla_case_blame(each, sdla_operator_check(kind, &each->invocation, error), error));
  sdla_tree results = sdla_tree_list(invocation->result, "results");
  for (int row = 0; row < cases.count && !invocation->failed; row++) {
    const sdla_case *each = &cases.items[row];
    SDLA_TRY(sdla_progress_report(&invocation->progress, "timing shapes", row, cases.count, "rows", error));
    sdla_tree entry = sdla_operator_add_result(results, kind, &each->invocation);
    SDLA_TRY(sdla_case_blame(each, put_case(invocation, kind, &each->invocation, chip, entry, error), error));
  }
  return SDLA_OK;
}

static sdla_status run_gemm(sdla_invocation *invocation, sdla_error *error) {
  return run_operator(invocation, &gemm, error);
}

static sdla_status run_attention(sdla_invocation *invocation, sdla_error *error) {
  return run_operator(invocation, &attention, error);
}

static sdla_status run_convolution(sdla_invocation *invocation, sdla_error *error) {
  return run_operator(invocation, &convolution, error);
}

static void summarise(sdla_text *text, const json_t *result, const char *shape) {
  const char *path = sdla_text_at(result, "inputs.shapes");
  sdla_text_print(text, "%s, on %s\n", *path ? path : shape, sdla_text_at(result, "inputs.chip"));
  sdla_grid grid = {.arena = text->arena};
  if (*path)
    sdla_summary_results(&grid, result);
  else
    sdla_summary_cost(&grid, result);
  sdla_grid_print(&grid, text);
}

static void summarise_gemm(sdla_text *text, const json_t *result) {
  const json_t *in = sdla_tree_at(result, "inputs");
  summarise(text, result,
            sdla_arena_format(text->arena, "GEMM of %s [%.0f, %.0f] by %s [%.0f, %.0f]",
                              sdla_text_at(in, "activations"), sdla_number_at(in, "m"), sdla_number_at(in, "k"),
                              sdla_text_at(in, "weights"), sdla_number_at(in, "k"), sdla_number_at(in, "n")));
}

static void summarise_attention(sdla_text *text, const json_t *result) {
  const json_t *in = sdla_tree_at(result, "inputs");
  sdla_text shape = {.arena = text->arena};
  sdla_text_print(&shape, "Attention of %.0f x %.0f %s queries to %.0f %s keys, %.0f:%.0f heads of %.0f",
                  sdla_number_at(in, "batch"), sdla_number_at(in, "q_len"), sdla_text_at(in, "activations"),
                  sdla_number_at(in, "kv_len"), sdla_text_at(in, "kv"), sdla_number_at(in, "heads"),
                  sdla_number_at(in, "kv_heads"), sdla_number_at(in, "head_dim"));
  if (sdla_number_at(in, "window") > 0) sdla_text_print(&shape, ", window %.0f", sdla_number_at(in, "window"));
  summarise(text, result, sdla_text_string(&shape));
}

static void summarise_convolution(sdla_text *text, const json_t *result) {
  const json_t *in = sdla_tree_at(result, "inputs");
  summarise(
      text, result,
      sdla_arena_format(text->arena,
                        "Convolution of %s [%.0f, %.0f, %.0f, %.0f] by %.0f %s filters of %.0f x %.0f, stride %.0f",
                        sdla_text_at(in, "activations"), sdla_number_at(in, "batch"), sdla_number_at(in, "height"),
                        sdla_number_at(in, "width"), sdla_number_at(in, "channels"), sdla_number_at(in, "filters"),
                        sdla_text_at(in, "weights"), sdla_number_at(in, "kernel"), sdla_number_at(in, "kernel"),
                        sdla_number_at(in, "stride")));
}

static const sdla_option convolution_options[] = {
    {"batch", SDLA_OPTION_COUNT, "N", "images", .fallback = "1", .minimum = 1},
    {"height", SDLA_OPTION_COUNT, "N", "rows of an image", .minimum = 1},
    {"width", SDLA_OPTION_COUNT, "N", "columns of an image", .minimum = 1},
    {"channels", SDLA_OPTION_COUNT, "N", "channels of an image", .minimum = 1},
    {"filters", SDLA_OPTION_COUNT, "N", "channels of the result", .minimum = 1},
    {"kernel", SDLA_OPTION_COUNT, "N", "height and width of a filter", .minimum = 1},
    {"stride", SDLA_OPTION_COUNT, "N", "pixels between windows", .fallback = "1", .minimum = 1},
    {"padding", SDLA_OPTION_COUNT, "N", "zeros on each side", .fallback = "0"},
    {"dilation", SDLA_OPTION_COUNT, "N", "pixels between a filter's taps", .fallback = "1", .minimum = 1},
    {"groups", SDLA_OPTION_COUNT, "N", "as many as the channels and the filters make it depthwise", .fallback = "1",
     .minimum = 1},
    {0},
};

static const sdla_option gemm_options[] = {
    {"m", SDLA_OPTION_COUNT, "M", "rows of the activations and of the result", .minimum = 1},
    {"n", SDLA_OPTION_COUNT, "N", "columns of the weights and of the result", .minimum = 1},
    {"k", SDLA_OPTION_COUNT, "K", "length of each sum", .minimum = 1},
    {0},
};

static const sdla_option attention_options[] = {
    {"batch", SDLA_OPTION_COUNT, "N", "sequences", .minimum = 1},
    {"q-len", SDLA_OPTION_COUNT, "N", "queries of each sequence, which are its last positions", .minimum = 1},
    {"kv-len", SDLA_OPTION_COUNT, "N", "keys of each sequence, the queries' own included", .minimum = 1},
    {"heads", SDLA_OPTION_COUNT, "N", "query heads", .minimum = 1},
    {"kv-heads", SDLA_OPTION_COUNT, "N", "key and value heads, which groups of query heads share", .minimum = 1},
    {"head-dim", SDLA_OPTION_COUNT, "N", "width of a head", .minimum = 1},
    {"window", SDLA_OPTION_COUNT, "N", "a query sees only its last N keys; 0 for all", .fallback = "0"},
    {0},
};

static const sdla_option table_options[] = {
    {"shapes", SDLA_OPTION_TEXT, "FILE.csv", .help = "a shape in each row, with columns named as the flags and dtype"},
    {0},
};

static const sdla_report_view table_views[] = {
    {SDLA_VIEW_TABLE,
     "Shapes",
     "results",
     {{"shape", "Shape"},
      {"time_s", "Time", "s"},
      {"peak_fraction.compute", "Of peak compute", "share"},
      {"peak_fraction.dram", "Of peak DRAM", "share"},
      {"energy_j", "Energy", "J"},
      {"bound", "Bound by"}},
     .note = "The cards after these explain all the shapes together."},
    {SDLA_VIEW_POINTS,
     "Efficiency",
     "results",
     {{"flop", "Work", "flop", true}, {"peak_fraction.compute", "Share of peak compute", "share"}},
     .series = "bound",
     .name = "shape"},
    {0},
};

const sdla_command sdla_op_gemm_command = {
    .name = "op gemm",
    .summary = "time a matrix product, from DRAM to DRAM",
    .options = {gemm_options, table_options, sdla_chip_options, sdla_format_options, sdla_compiler_options,
                sdla_simulation_options, sdla_explain_options},
    .examples = {"op gemm --m 16384 --n 16384 --k 16384", "op gemm --m 1 --n 18944 --k 3584 --set clock=2GHz",
                 "op gemm --shapes shapes.csv --json"},
    .run = run_gemm,
    .summarise = summarise_gemm,
    .views = table_views,
};

const sdla_command sdla_op_attention_command = {
    .name = "op attention",
    .summary = "time causal attention, from DRAM to DRAM",
    .options = {attention_options, table_options, sdla_chip_options, sdla_format_options, sdla_compiler_options,
                sdla_simulation_options, sdla_explain_options},
    .examples = {"op attention --batch 16 --q-len 1 --kv-len 16384 --heads 28 --kv-heads 4 --head-dim 128",
                 "op attention --shapes shapes.csv --head-dim 128"},
    .run = run_attention,
    .summarise = summarise_attention,
    .views = table_views,
};

const sdla_command sdla_op_conv_command = {
    .name = "op conv",
    .summary = "time a two-dimensional convolution, from DRAM to DRAM",
    .options = {convolution_options, table_options, sdla_chip_options, sdla_format_options, sdla_compiler_options,
                sdla_simulation_options, sdla_explain_options},
    .examples = {"op conv --batch 32 --height 56 --width 56 --channels 64 --filters 64 --kernel 3 --padding 1",
                 "op conv --shapes shapes.csv"},
    .run = run_convolution,
    .summarise = summarise_convolution,
    .views = table_views,
};
