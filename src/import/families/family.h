/* Model families. Each is a file that says which keys its config has and which blocks make up a step. */
#pragma once

#include "import/blocks.h"

typedef struct sdla_family {
  const char *model_type;
  void (*read)(const sdla_config *config, sdla_model *model);
  void (*build)(sdla_step *step); /* called only if the config had no fault */
} sdla_family;

extern const sdla_family sdla_gpt2_family, sdla_llama_family, sdla_qwen2_family;
extern const sdla_family sdla_bitnet_family, sdla_gemma2_family, sdla_gemma3_family, sdla_gemma3_text_family,
    sdla_mamba_family, sdla_mamba2_family, sdla_mistral_family, sdla_olmo3_family, sdla_phi3_family, sdla_qwen3_family;
extern const sdla_family sdla_deepseek_v2_family, sdla_deepseek_v3_family, sdla_gpt_oss_family, sdla_kimi_k2_family,
    sdla_mixtral_family, sdla_qwen3_moe_family;

/* By the config's model_type. */
const sdla_family *sdla_family_read(const sdla_config *config);

/* Makes the layers, with full attention at the usual scale, once the model's head_width is known. */
void sdla_family_add_layers(const sdla_config *config, sdla_model *model, int64_t count);
/* Gives a window to the layers that the config's layer_types names or, without that list, to those from `first` on. */
void sdla_family_read_windows(const sdla_config *config, sdla_model *model, int64_t window, int64_t first);

/* Likewise, but without the list every layer has the window except the last of each `period`. */
void sdla_family_read_window_pattern(const sdla_config *config, sdla_model *model, int64_t window, int64_t period);
/* The config's sliding_window. Null means none, which is 0. */
int64_t sdla_family_read_window(const sdla_config *config, int64_t fallback);

/* Many families share Llama's keys and layout, and differ in these defaults. */
typedef struct {
  int64_t vocabulary, hidden, intermediate, layers, heads, positions;
  int64_t kv_heads;   /* 0 for as many as heads */
  int64_t head_width; /* 0 to share out the hidden size */
  double norm_epsilon, rope_theta;
  const char *activation, *activation_key; /* NULL for silu, and for hidden_act */
  bool tied;
  bool partial_rope;            /* it heeds partial_rotary_factor */
  const char *window_theta_key; /* if not NULL, window layers have a rope of their own */
  double window_theta;
  sdla_latent latent; /* with a rank, attention is latent, and head_width is the rotated part of a key */
} sdla_llama_defaults;

extern const sdla_llama_defaults sdla_mistral_defaults, sdla_qwen2_defaults;

void sdla_llama_read_shape(const sdla_config *config, const sdla_llama_defaults *defaults, sdla_model *model);
void sdla_llama_build(sdla_step *step);

/* Qwen's use_sliding_window, sliding_window and max_window_layers. */
void sdla_qwen_read_windows(const sdla_config *config, sdla_model *model);

/* Reads how many experts there are, under `key` or num_local_experts, and how many each token takes. They are scored by
 * a softmax, without groups, until the family says otherwise. */
void sdla_family_read_experts(const sdla_config *config, sdla_model *model, const char *key, int64_t count,
                              int64_t chosen);
/* Gives experts to the layers from `first` on. */
void sdla_family_make_sparse(sdla_model *model, int64_t first);
