/* `quantize`: rounds an array to a format, or saves a checkpoint in one. */
#include "command/model_options.h"
#include "import/npy.h"
#include "import/packed.h"
#include "import/save.h"
#include "numeric/tensor_scale.h"

#include <math.h>
#include <string.h>

enum { SLAB_VALUES = 1 << 18 };

typedef struct {
  double squares, squared_errors, largest_error;
  int64_t non_finite;
} tally;

static void compare(tally *sums, const float *before, const float *after, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    double miss = fabs((double)after[i] - before[i]);
    sums->non_finite += !isfinite(miss);
    if (!isfinite(miss)) continue;
    sums->squares += (double)before[i] * before[i];
    sums->squared_errors += miss * miss;
    if (miss > sums->largest_error) sums->largest_error = miss;
  }
}

/* Writes the values that come back to the file, if there is one. */
static sdla_status round_trip(sdla_invocation *invocation, const sdla_npy *array, int64_t columns, sdla_format format,
                              sdla_cast cast, sdla_output *file, tally *sums, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  int64_t rows = array->values / columns, slab_rows = sdla_min(rows, sdla_divide_up(SLAB_VALUES, columns));
  sdla_host *host = sdla_host_create(arena, sdla_host_best(), 1);
  sdla_view before = sdla_rows_reserve(arena, SDLA_FP32, slab_rows, columns),
            after = sdla_rows_reserve(arena, SDLA_FP32, slab_rows, columns);
  sdla_view narrow = sdla_rows_reserve(arena, format, slab_rows, columns);
  cast.position_strides[2] = columns;
  cast.position_strides[3] = 1;
  sdla_view whole = {array->array, 0, {1, 1, rows, columns}, {0, 0, columns, 1}};
  if (sdla_format_takes_tensor_scale(format))
    cast.tensor_scale = sdla_tensor_scale(sdla_largest_magnitude(host, &whole));
  for (int64_t row = 0; row < rows; row += slab_rows) {
    int64_t count = before.extents[2] = narrow.extents[2] = after.extents[2] = sdla_min(slab_rows, rows - row);
    sdla_view stored = before;
    stored.array = array->array;
    stored.offset = cast.position = row * columns;
    sdla_host_copy(host, &before, &stored);
    sdla_host_cast(host, &narrow, &before, &cast);
    sdla_host_copy(host, &after, &narrow);
    if (cast.tensor_scale > 0) sdla_tensor_scale_apply(&after, cast.tensor_scale);
    compare(sums, before.array.codes, after.array.codes, count * columns);
    if (file) sdla_output_write(file, after.array.codes, (size_t)(count * columns) * sizeof(float));
    SDLA_TRY(sdla_progress_report(&invocation->progress, "quantising", row + count, rows, "rows", error));
  }
  return file ? sdla_output_commit(file, error) : SDLA_OK;
}

static void put_size(sdla_tree result, int64_t values, int64_t bytes) {
  sdla_tree_integer(result, "values", values);
  sdla_tree_integer(result, "size_bytes", bytes);
}

static sdla_status quantize_array(sdla_invocation *invocation, const char *path, const char *output,
                                  sdla_error *error) {
  if (!output != !sdla_given(invocation, "round-trip")->integer)
    return SDLA_REFUSE(
        error,
        "an array is written as float32, rounded and widened again; give both --round-trip and -o OUT.npy, or neither");
  sdla_model_formats formats;
  SDLA_TRY(sdla_resolve_formats(invocation, NULL, &formats, error));
  sdla_format format = sdla_format_with(formats.weights, formats.sparsity);
  SDLA_TRY(sdla_format_check(format, error));
  sdla_npy array;
  SDLA_TRY(sdla_npy_read(invocation->arena, path, &array, error));
  if (!array.values) return SDLA_REFUSE(error, "%s: the array is empty", path);
  sdla_output *file = NULL;
  if (output) SDLA_TRY(sdla_output_open(invocation->arena, output, &file, error));
  if (output) sdla_npy_write_header(file, array.rank, array.shape);
  int64_t columns = array.rank ? array.shape[array.rank - 1] : 1;
  tally sums = {0};
  SDLA_TRY(round_trip(invocation, &array, columns, format, formats.arithmetic.cast, file, &sums, error));

  sdla_tree result = invocation->result;
  put_size(result, array.values, array.values / columns * sdla_format_bytes(format, columns));
  sdla_tree_real(result, "bits_per_value", sdla_format_bits_per_value(format));
  sdla_tree_real(result, "relative_error", sums.squares > 0 ? sqrt(sums.squared_errors / sums.squares) : 0);
  sdla_tree_real(result, "largest_error", sums.largest_error);
  if (sums.non_finite)
    sdla_warn(invocation, "%s: %lld values are NaN or infinite, before or after, and the errors leave them out", path,
              (long long)sums.non_finite);
  return SDLA_OK;
}

static sdla_status quantize_model(sdla_invocation *invocation, const char *name, const char *output,
                                  sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  if (sdla_given(invocation, "round-trip")->integer)
    return SDLA_REFUSE(error, "--round-trip is for an array, and the name %s does not end in .npy", name);
  if (!output) return SDLA_REFUSE(error, "give -o FOLDER for the new checkpoint");
  sdla_model *model;
  sdla_model_formats formats;
  sdla_step step;
  sdla_saved saved;
  SDLA_TRY(sdla_model_load(arena, name, &invocation->progress, &model, error));
  if (model->quantization.trits)
    return SDLA_REFUSE(error,
                       "%s: a BitNet checkpoint is quantised already, and sdla's format cannot say that it rounds its "
                       "activations; run it as it is",
                       model->source.name);
  SDLA_TRY(sdla_resolve_formats(invocation, &model->quantization, &formats, error));
  SDLA_TRY(
      sdla_step_build(arena, model, formats, (sdla_step_shape){.batch = 1, .tokens = 1, .capacity = 1}, &step, error));
  SDLA_TRY(sdla_checkpoint_save(arena, &step, output, &invocation->progress, &saved, error));
  sdla_put_model_notes(invocation, model);
  sdla_tree result = invocation->result;
  put_size(result, saved.parameters, saved.bytes);
  sdla_tree_real(result, "bits_per_value", 8.0 * (double)saved.bytes / (double)saved.parameters);
  sdla_tree_integer(result, "source_bytes", saved.source_bytes);
  sdla_tree_integer(result, "tensors", saved.tensors);
  return SDLA_OK;
}

static sdla_status quantize(sdla_invocation *invocation, sdla_error *error) {
  const char *input = sdla_given(invocation, "input")->text, *output = sdla_given(invocation, "output")->text;
  const char *extension = strrchr(input, '.');
  bool is_array = extension && strcasecmp(extension, ".npy") == 0;
  sdla_warn_unused(invocation, "exact network", "on `quantize`");
  SDLA_TRY(is_array ? quantize_array(invocation, input, output, error)
                    : quantize_model(invocation, input, output, error));
  json_object_del(invocation->inputs.json, "activations");
  json_object_del(invocation->inputs.json, "kv");
  return SDLA_OK;
}

static void summarise(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  const char *output = sdla_text_at(result, "inputs.output");
  sdla_text_print(text, "%s in %s%s%s%s\n", sdla_text_at(result, "inputs.input"),
                  sdla_text_at(result, "inputs.weights"), sdla_format_options_text(arena, result),
                  *output ? ": wrote " : "", output);
  sdla_grid grid = {.arena = arena};
  SDLA_GRID_ROW(&grid, "values", sdla_count_at(arena, result, "values"));
  SDLA_GRID_ROW(&grid, "size",
                sdla_arena_format(arena, "%s, at %.4g bits a value",
                                  sdla_quantity_at(arena, result, "size_bytes", SDLA_BYTES),
                                  sdla_number_at(result, "bits_per_value")));
  if (sdla_tree_at(result, "source_bytes"))
    SDLA_GRID_ROW(&grid, "before", sdla_quantity_at(arena, result, "source_bytes", SDLA_BYTES));
  else
    SDLA_GRID_ROW(&grid, "error",
                  sdla_arena_format(arena, "%.3g%% of the root mean square, and at most %.4g",
                                    100 * sdla_number_at(result, "relative_error"),
                                    sdla_number_at(result, "largest_error")));
  sdla_grid_print(&grid, text);
}

static const sdla_option options[] = {
    {"input", SDLA_OPTION_TEXT, "IN.npy|MODEL", "an array, whose blocks run along its last axis, or a model",
     .required = true, .positional = true},
    {"weights", SDLA_OPTION_FORMAT, "FORMAT", "the format to round to", .alias = "--format", .required = true},
    {"output", SDLA_OPTION_TEXT, "OUT.npy|FOLDER", "the array to write, or a new folder for the checkpoint",
     .alias = "-o", .writes = true},
    {"round-trip", SDLA_OPTION_SWITCH, .help = "write the array's rounded values as float32"},
    {0},
};

const sdla_command sdla_quantize_command = {
    .name = "quantize",
    .summary = "round an array to a format, or save a checkpoint in one",
    .details = "A saved checkpoint runs exactly as its source does with the same flags.",
    .options = {options, sdla_format_options + SDLA_STORAGE_OPTIONS, sdla_simulation_options},
    .examples = {"quantize weights.npy --format mxfp4 --round-trip -o rounded.npy",
                 "quantize HuggingFaceTB/SmolLM2-135M-Instruct --weights mxfp4 --keep lm_head -o smollm2-mxfp4"},
    .run = quantize,
    .summarise = summarise,
};
