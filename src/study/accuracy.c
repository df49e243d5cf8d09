/* Runs each passage as one prefill with logits for every token, in FP32 and in the formats under study. */
#include "study/accuracy.h"

#include "import/weights.h"
#include "study/standing.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The reference's first passages are kept for the next set of formats, within this. */
enum { MOST_KEPT_BYTES = 512 << 20 };

typedef struct {
  sdla_arena *arena; /* NULL until it is read */
  const float *logits;
  const float **streams; /* before the first layer, and after each */
} passage;

/* One set of formats. */
typedef struct {
  sdla_arena *arena;
  const sdla_model *model;
  sdla_deployment deployment;
  const sdla_array *weights;
  passage *kept;
  int64_t kept_count;
} reader;

static const float *widened(sdla_arena *arena, sdla_host *host, sdla_array array, int64_t count) {
  sdla_view wide = sdla_rows_reserve(arena, SDLA_FP32, 1, count), stored = wide;
  stored.array = array;
  sdla_host_copy(host, &wide, &stored);
  return wide.array.codes;
}

static sdla_status read_passage(reader *self, const int32_t *ids, int64_t tokens, sdla_values_options options,
                                sdla_arena *findings_arena, sdla_findings *findings, passage *out, sdla_error *error) {
  sdla_arena *arena = out->arena = sdla_arena_child(self->arena);
  const sdla_deployment *deployment = &self->deployment;
  int64_t streams = self->model->layer_count + 1, position = 0;
  sdla_step step;
  sdla_compiled compiled;
  sdla_step_shape shape = {.batch = 1, .tokens = tokens, .capacity = tokens, .all_logits = true};
  SDLA_TRY(sdla_step_build(arena, self->model, deployment->formats, shape, &step, error));
  for (int64_t i = 0; i < streams; i++) step.graph.tensors.items[step.streams[i].tensor].role = SDLA_OUTPUT;
  SDLA_TRY(sdla_graph_compile(arena, &step.graph, deployment->chip, deployment->compiler, &compiled, error));
  if (!self->weights) SDLA_TRY(sdla_weights_load(self->arena, &step, options.progress, &self->weights, error));

  const int32_t *buffers = compiled.buffer_of_tensor;
  sdla_values *values = sdla_values_create(arena, deployment->chip, &compiled.program, options);
  for (int32_t i = 0; i < step.recipes.count; i++) {
    int32_t buffer = buffers[step.recipes.items[i].tensor];
    if (buffer >= 0) sdla_values_bind(values, buffer, self->weights[i]);
  }
  memcpy(sdla_values_buffer(values, buffers[step.ids.tensor]).codes, ids, (size_t)tokens * sizeof *ids);
  SDLA_TRY(sdla_values_execute(values, &position, findings_arena, findings, error));
  out->logits = sdla_values_buffer(values, buffers[step.logits.tensor]).codes;
  out->streams = SDLA_NEW(arena, const float *, streams);
  sdla_host *host = sdla_host_create(arena, sdla_host_best(), 1);
  for (int64_t i = 0; i < streams; i++)
    out->streams[i] =
        widened(arena, host, sdla_values_buffer(values, buffers[step.streams[i].tensor]), tokens * self->model->hidden);
  return SDLA_OK;
}

typedef struct {
  int64_t top;
  double log_total; /* of the exponentials */
  double mean_gap;  /* of the logits over the other's, under these probabilities */
} distribution;

/* In doubles, since the divergence of a good format is a small difference of large sums. */
static distribution distribution_of(const float *logits, const float *other, int64_t count) {
  int64_t top = 0;
  for (int64_t i = 1; i < count; i++)
    if (logits[i] > logits[top]) top = i;
  double total = 0, gaps = 0;
  for (int64_t i = 0; i < count; i++) {
    double weight = exp((double)logits[i] - logits[top]);
    total += weight;
    gaps += weight * ((double)logits[i] - other[i]);
  }
  return (distribution){top, logits[top] + log(total), gaps / total};
}

/* Until the end, the result holds sums, and the perplexities those of their logarithms. */
static void add_prediction(sdla_accuracy *sums, const float *logits, const float *reference, int64_t count,
                           int32_t next) {
  distribution narrow = distribution_of(logits, reference, count), wide = distribution_of(reference, logits, count);
  sums->predictions++;
  sums->perplexity += narrow.log_total - logits[next];
  sums->reference_perplexity += wide.log_total - reference[next];
  sums->kl += wide.mean_gap - (wide.log_total - narrow.log_total);
  sums->top1_agreement += narrow.top == wide.top;
}

static double ratio_of_lengths(double squares, double reference_squares) {
  return reference_squares > 0 ? sqrt(squares / reference_squares) : 0;
}

static void add_layers(sdla_accuracy *sums, const sdla_model *model, const passage *narrow, const passage *wide,
                       int64_t token) {
  int64_t width = model->hidden;
  for (int64_t layer = 0; layer < model->layer_count; layer++) {
    double stream = 0, stream_error = 0, update = 0, update_error = 0;
    for (int64_t i = token * width; i < (token + 1) * width; i++) {
      double right = wide->streams[layer + 1][i], miss = narrow->streams[layer + 1][i] - right;
      double step = right - wide->streams[layer][i],
             new_miss = miss - ((double)narrow->streams[layer][i] - wide->streams[layer][i]);
      stream += right * right;
      stream_error += miss * miss;
      update += step * step;
      update_error += new_miss * new_miss;
    }
    sums->layers[layer].error += ratio_of_lengths(stream_error, stream);
    sums->layers[layer].update_error += ratio_of_lengths(update_error, update);
  }
}

static void take_means(sdla_accuracy *sums, int64_t layers) {
  double count = (double)sums->predictions;
  sums->perplexity = exp(sums->perplexity / count);
  sums->reference_perplexity = exp(sums->reference_perplexity / count);
  sums->kl = sums->kl < 0 ? 0 : sums->kl / count; /* below zero only by rounding */
  sums->top1_agreement /= count;
  for (int64_t i = 0; i < layers; i++) {
    sums->layers[i].error /= count;
    sums->layers[i].update_error /= count;
  }
}

static sdla_status compare(sdla_arena *arena, reader *narrow, reader *wide, const sdla_accuracy_request *request,
                           sdla_standing *standing, sdla_accuracy *out, sdla_error *error) {
  int64_t vocabulary = wide->model->vocabulary, count = request->tokens.count;
  *out = (sdla_accuracy){.layers = SDLA_NEW(arena, sdla_layer_error, wide->model->layer_count)};
  sdla_progress progress = sdla_standing_progress(standing);
  sdla_values_options options = request->values;
  options.progress = &progress;
  for (int64_t start = 0; start + 1 < count; start += request->context, standing->done++) {
    const int32_t *ids = request->tokens.items + start;
    int64_t predictions = sdla_min(request->context, count - start) - 1;
    int64_t number = start / request->context;
    passage once = {0}, own, *reference = number < wide->kept_count ? &wide->kept[number] : &once;
    if (!reference->arena)
      SDLA_TRY(read_passage(wide, ids, predictions, options, arena, &out->findings, reference, error));
    SDLA_TRY(read_passage(narrow, ids, predictions, options, arena, &out->findings, &own, error));
    if (out->findings.count) return SDLA_OK;
    for (int64_t i = 0; i < predictions; i++) {
      add_prediction(out, own.logits + i * vocabulary, reference->logits + i * vocabulary, vocabulary, ids[i + 1]);
      add_layers(out, wide->model, &own, reference, i);
    }
    sdla_arena_destroy(once.arena);
    sdla_arena_destroy(own.arena);
  }
  take_means(out, wide->model->layer_count);
  return SDLA_OK;
}

static sdla_status check_text(sdla_model *model, const sdla_accuracy_request *request, sdla_error *error) {
  const sdla_tokens *tokens = &request->tokens;
  if (tokens->count < 2)
    return SDLA_REFUSE(error, "the text has %d token%s; it needs two, for one to predict the other", tokens->count,
                       tokens->count ? "" : "s");
  for (int32_t i = 0; i < tokens->count; i++)
    if (tokens->items[i] >= model->vocabulary)
      return SDLA_REFUSE(error, "token %d of the text has the id %d, but the ids of %s go from 0 to %" PRId64, i + 1,
                         tokens->items[i], model->source.name, model->vocabulary - 1);
  return sdla_model_check_length(model, sdla_min(request->context, tokens->count) - 1, "use a shorter --context",
                                 error);
}

sdla_status sdla_accuracy_measure(sdla_arena *arena, sdla_model *model, const sdla_deployment *deployments, int count,
                                  const sdla_accuracy_request *request, sdla_accuracy *out, sdla_error *error) {
  SDLA_TRY(check_text(model, request, error));
  reader wide = {.arena = sdla_arena_child(arena), .model = model, .deployment = deployments[0]};
  wide.deployment.compiler.tile_mode = SDLA_MODE_GEMM; /* the fused mode approximates */
  wide.deployment.formats = (sdla_model_formats){SDLA_FP32, SDLA_FP32, SDLA_FP32, SDLA_FP32};
  int64_t passages = sdla_divide_up(request->tokens.count - 1, request->context);
  /* Each stream is held twice, and the step's other activations take about as much again. */
  int64_t token_bytes = (int64_t)sizeof(float) * (model->vocabulary + 3 * (model->layer_count + 1) * model->hidden);
  if (count > 1) wide.kept_count = sdla_clamp(MOST_KEPT_BYTES / token_bytes / request->context, 1, passages);
  wide.kept = SDLA_NEW(wide.arena, passage, wide.kept_count);
  sdla_standing standing = {request->values.progress, "measuring accuracy", "passages", .total = count * passages};
  for (int i = 0; i < count; i++) {
    reader narrow = {.arena = sdla_arena_child(arena), .model = model, .deployment = deployments[i]};
    SDLA_TRY(compare(arena, &narrow, &wide, request, &standing, &out[i], error));
    sdla_arena_destroy(narrow.arena);
    if (out[i].findings.count) break;
  }
  sdla_arena_destroy(wide.arena);
  return SDLA_OK;
}
