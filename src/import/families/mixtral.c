/* Mixtral: Mistral with experts in every layer. Other families read their experts as it does. */
#include "import/blocks_experts.h"
#include "import/families/family.h"

void sdla_family_read_experts(const sdla_config *config, sdla_model *model, const char *key, int64_t count,
                              int64_t chosen) {
  sdla_experts *experts = &model->experts;
  key = sdla_config_spelling(config, key, "num_local_experts");
  experts->count = sdla_config_integer(config, key, count, 1, SDLA_MAX_EXPERTS);
  experts->chosen = sdla_config_integer(config, "num_experts_per_tok", chosen, 1, SDLA_MAX_EXPERTS);
  if (experts->chosen > experts->count)
    sdla_config_refuse(config, "num_experts_per_tok", "%d is more than %s, which is %d", (int)experts->chosen, key,
                       (int)experts->count);
  experts->width = model->intermediate;
  experts->rule = (sdla_routing_rule){.groups = 1, .kept_groups = 1, .normalised = true, .scale = 1};
  /* These matter only in training. */
  static const char *const unused[] = {"router_aux_loss_coef", "router_jitter_noise", "aux_loss_alpha", "seq_aux"};
  for (int i = 0; i < SDLA_COUNT(unused); i++) sdla_config_get(config, unused[i]);
}

void sdla_family_make_sparse(sdla_model *model, int64_t first) {
  for (int64_t i = first; i < model->layer_count; i++) model->layers[i].sparse = true;
  model->experts.layers = sdla_max(model->layer_count - first, 0);
}

static void read_config(const sdla_config *config, sdla_model *model) {
  sdla_llama_defaults defaults = sdla_mistral_defaults;
  defaults.norm_epsilon = 1e-5;
  defaults.rope_theta = 1e6;
  sdla_llama_read_shape(config, &defaults, model);
  sdla_family_read_windows(config, model, sdla_family_read_window(config, 0), 0);
  sdla_family_read_experts(config, model, "num_experts", 8, 2);
  sdla_family_make_sparse(model, 0);
}

static sdla_value mlp(sdla_step *step, sdla_value x) {
  sdla_mixture mixture = sdla_block_mixture(step, "block_sparse_moe", "w1", "w3", "w2");
  return sdla_block_experts(step, &mixture, x);
}

static sdla_value layer(sdla_step *step, sdla_value x) { return sdla_block_layer(step, sdla_block_attention, mlp, x); }

static void build(sdla_step *step) { sdla_block_decoder(step, layer); }

const sdla_family sdla_mixtral_family = {"mixtral", read_config, build};
