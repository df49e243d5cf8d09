/* `show model`: a model's dimensions and sizes, as its config gives them. */
#include "command/model_options.h"
#include "import/families/family.h"

static void put_dimensions(sdla_tree shape, const sdla_model *model) {
  sdla_tree_integer(shape, "layers", model->layer_count);
  sdla_tree_integer(shape, "hidden", model->hidden);
  sdla_tree_integer(shape, "intermediate", model->intermediate);
  sdla_tree_integer(shape, "heads", model->heads);
  sdla_tree_integer(shape, "kv_heads", model->kv_heads);
  sdla_tree_integer(shape, "head_dim", model->head_width);
  sdla_tree_integer(shape, "vocabulary", model->vocabulary);
  sdla_tree_integer(shape, "positions", model->positions);
  int64_t window = 0, window_layers = 0;
  for (int64_t i = 0; i < model->layer_count; i++) {
    window = sdla_max(window, model->layers[i].window);
    window_layers += model->layers[i].window > 0;
  }
  sdla_tree_integer(shape, "window", window);
  sdla_tree_integer(shape, "window_layers", window_layers);
  sdla_tree_integer(shape, "latent_rank", model->latent.rank);
  sdla_tree_integer(shape, "state_size", model->state_space.size);
  sdla_tree_integer(shape, "experts", model->experts.count);
  sdla_tree_integer(shape, "experts_per_token", model->experts.chosen);
  sdla_tree_integer(shape, "expert_intermediate", model->experts.width);
  sdla_tree_integer(shape, "expert_layers", model->experts.layers);
  sdla_tree_boolean(shape, "tied_embeddings", model->tied);
  sdla_tree_text(shape, "activation", model->activation->name);
  sdla_tree_text(shape, "rope", model->rope.type);
}

static sdla_status show_model(sdla_invocation *invocation, sdla_error *error) {
  sdla_model *model;
  sdla_model_size size;
  SDLA_TRY(sdla_given_model(invocation, &model, error));
  const sdla_option_value *given = sdla_given(invocation, "context");
  int64_t context = given->given ? given->integer : model->positions;
  sdla_tree_integer(invocation->inputs, "context", context);
  sdla_model_formats formats;
  SDLA_TRY(sdla_resolve_formats(invocation, &model->quantization, &formats, error));
  SDLA_TRY(sdla_model_measure(invocation->arena, model, formats, context, &size, error));
  sdla_tree result = invocation->result;
  sdla_tree_text(result, "family", model->family->model_type);
  sdla_tree_integer(result, "parameters", size.parameters);
  sdla_tree_integer(result, "weights_bytes", size.weights_bytes);
  sdla_tree_integer(result, "kv_bytes", size.kv_bytes);
  sdla_tree_integer(result, "kv_per_token_bytes", size.kv_bytes_per_token);
  sdla_tree_integer(result, "state_bytes", size.state_bytes);
  sdla_tree_text(result, "stored_format", model->stored_format);
  put_dimensions(sdla_tree_object(result, "shape"), model);
  sdla_put_model_notes(invocation, model);
  sdla_warn_unused(invocation, "activations accumulate rounding overflow scale-rule", "on a model's size");
  return SDLA_OK;
}

static const char *attention_text(sdla_arena *arena, const json_t *shape) {
  double rank = sdla_number_at(shape, "latent_rank");
  return sdla_arena_format(arena, "%.0f heads of %.0f, with %s", sdla_number_at(shape, "heads"),
                           sdla_number_at(shape, "head_dim"),
                           rank > 0 ? sdla_arena_format(arena, "a latent of %.0f", rank)
                                    : sdla_arena_format(arena, "%.0f KV heads", sdla_number_at(shape, "kv_heads")));
}

static void summarise_attention(sdla_grid *grid, const json_t *shape) {
  sdla_arena *arena = grid->arena;
  SDLA_GRID_ROW(grid, "attention", attention_text(arena, shape));
  if (sdla_number_at(shape, "window") > 0)
    SDLA_GRID_ROW(grid, "window",
                  sdla_arena_format(arena, "%.0f tokens, in %.0f of the layers", sdla_number_at(shape, "window"),
                                    sdla_number_at(shape, "window_layers")));
  SDLA_GRID_ROW(grid, "MLP",
                sdla_arena_format(arena, "width %.0f, %s", sdla_number_at(shape, "intermediate"),
                                  sdla_text_at(shape, "activation")));
}

static void summarise_dimensions(sdla_grid *grid, const json_t *shape) {
  sdla_arena *arena = grid->arena;
  SDLA_GRID_ROW(grid, "layers",
                sdla_arena_format(arena, "%.0f, of width %.0f", sdla_number_at(shape, "layers"),
                                  sdla_number_at(shape, "hidden")));
  if (sdla_number_at(shape, "state_size") > 0)
    SDLA_GRID_ROW(grid, "scan",
                  sdla_arena_format(arena, "%.0f channels, each with a state of %.0f",
                                    sdla_number_at(shape, "intermediate"), sdla_number_at(shape, "state_size")));
  else
    summarise_attention(grid, shape);
  if (sdla_number_at(shape, "expert_layers") > 0)
    SDLA_GRID_ROW(grid, "experts",
                  sdla_arena_format(arena, "%.0f of %.0f for each token, of width %.0f, in %.0f of the layers",
                                    sdla_number_at(shape, "experts_per_token"), sdla_number_at(shape, "experts"),
                                    sdla_number_at(shape, "expert_intermediate"),
                                    sdla_number_at(shape, "expert_layers")));
  SDLA_GRID_ROW(grid, "vocabulary",
                sdla_arena_format(arena, "%s%s", sdla_count_at(arena, shape, "vocabulary"),
                                  json_is_true(sdla_tree_at(shape, "tied_embeddings")) ? ", tied to the head" : ""));
  const char *rope = sdla_text_at(shape, "rope");
  if (sdla_number_at(shape, "positions") > 0)
    SDLA_GRID_ROW(grid, "positions",
                  sdla_arena_format(arena, "%s, %s%s", sdla_count_at(arena, shape, "positions"), rope,
                                    *rope ? " rope" : "learned"));
}

static void summarise(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_text_print(text, "%s: a %s model\n", sdla_text_at(result, "inputs.model"), sdla_text_at(result, "family"));
  sdla_grid grid = {.arena = arena};
  SDLA_GRID_ROW(&grid, "parameters", sdla_count_at(arena, result, "parameters"));
  SDLA_GRID_ROW(&grid, "weights",
                sdla_arena_format(arena, "%s in %s", sdla_quantity_at(arena, result, "weights_bytes", SDLA_BYTES),
                                  sdla_text_at(result, "inputs.weights")));
  if (sdla_number_at(result, "state_bytes") > 0)
    SDLA_GRID_ROW(&grid, "state",
                  sdla_arena_format(arena, "%s a sequence, at any length",
                                    sdla_quantity_at(arena, result, "state_bytes", SDLA_BYTES)));
  if (sdla_number_at(result, "kv_per_token_bytes") > 0)
    SDLA_GRID_ROW(&grid, "KV cache",
                  sdla_arena_format(arena, "%s in %s for %s tokens, at %s B a token",
                                    sdla_quantity_at(arena, result, "kv_bytes", SDLA_BYTES),
                                    sdla_text_at(result, "inputs.kv"), sdla_count_at(arena, result, "inputs.context"),
                                    sdla_count_at(arena, result, "kv_per_token_bytes")));
  summarise_dimensions(&grid, sdla_tree_at(result, "shape"));
  sdla_summary_defaults(&grid, result);
  sdla_grid_print(&grid, text);
}

static const sdla_option options[] = {
    {"context", SDLA_OPTION_COUNT, "N", .help = "tokens in the KV cache (default: as many as the model has positions)"},
    {0},
};

const sdla_command sdla_show_model_command = {
    .name = "show model",
    .summary = "show a model's dimensions, its parameters and the size of its KV cache",
    .options = {sdla_model_options, options, sdla_format_options},
    .examples = {"show model qwen2.5-7b --context 16384", "show model llama-3.1-70b --kv fp32"},
    .run = show_model,
    .summarise = summarise,
};
