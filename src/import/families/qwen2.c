/* Qwen2 and Qwen2.5: Llama with biases on queries, keys and values, and optional windows in the later layers. */
#include "import/families/family.h"

void sdla_qwen_read_windows(const sdla_config *config, sdla_model *model) {
  /* Qwen2.5 gives these two keys values and then switches them off. */
  bool has_window = !sdla_config_is_null(config, "sliding_window");
  sdla_config_get(config, "max_window_layers");
  int64_t window = 0, first = 0;
  if (sdla_config_flag(config, "use_sliding_window", false) && has_window) {
    window = sdla_config_integer(config, "sliding_window", 4096, 1, INT32_MAX);
    first = sdla_config_integer(config, "max_window_layers", 28, 0, INT32_MAX);
  }
  sdla_family_read_windows(config, model, window, first);
}

const sdla_llama_defaults sdla_qwen2_defaults = {
    .vocabulary = 151936,
    .hidden = 4096,
    .intermediate = 22016,
    .layers = 32,
    .heads = 32,
    .kv_heads = 32,
    .positions = 32768,
    .norm_epsilon = 1e-6,
    .rope_theta = 10000,
};

static void read_config(const sdla_config *config, sdla_model *model) {
  sdla_llama_read_shape(config, &sdla_qwen2_defaults, model);
  sdla_qwen_read_windows(config, model);
  model->qkv_bias = true;
}

const sdla_family sdla_qwen2_family = {"qwen2", read_config, sdla_llama_build};
