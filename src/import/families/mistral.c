/* Mistral: Llama with a window in every layer, and no biases. */
#include "import/families/family.h"

const sdla_llama_defaults sdla_mistral_defaults = {
    .vocabulary = 32000,
    .hidden = 4096,
    .intermediate = 14336,
    .layers = 32,
    .heads = 32,
    .kv_heads = 8,
    .positions = 131072,
    .norm_epsilon = 1e-6,
    .rope_theta = 10000,
};

static void read_config(const sdla_config *config, sdla_model *model) {
  sdla_llama_read_shape(config, &sdla_mistral_defaults, model);
  sdla_family_read_windows(config, model, sdla_family_read_window(config, 4096), 0);
}

const sdla_family sdla_mistral_family = {"mistral", read_config, sdla_llama_build};
