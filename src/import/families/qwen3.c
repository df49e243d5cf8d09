/* Qwen3: Llama with a norm on each head's queries and keys, and Qwen2's windows. */
#include "import/families/family.h"

static void read_config(const sdla_config *config, sdla_model *model) {
  sdla_llama_defaults defaults = sdla_qwen2_defaults;
  defaults.head_width = 128;
  sdla_llama_read_shape(config, &defaults, model);
  sdla_qwen_read_windows(config, model);
  model->qkv_bias = model->output_bias = sdla_config_flag(config, "attention_bias", false);
  model->query_norm = SDLA_NORM_OF_HEAD;
}

const sdla_family sdla_qwen3_family = {"qwen3", read_config, sdla_llama_build};
