#include "command/format_options.h"

#include "isa/modes.h"
#include "library/compressed.h"

#include <string.h>

/* Choices are in the order of their enums. */
const sdla_option sdla_format_options[] = {
    {"dtype", SDLA_OPTION_FORMAT, "FORMAT", "format of weights, activations and KV cache", .fallback = "bf16"},
    {"weights", SDLA_OPTION_FORMAT, "FORMAT", .help = "format of the weights, over --dtype"},
    {"activations", SDLA_OPTION_FORMAT, "FORMAT", .help = "format of the activations, over --dtype"},
    {"kv", SDLA_OPTION_FORMAT, "FORMAT", "format of the KV cache, over --dtype", .alias = "--kv-cache-dtype"},
    [SDLA_ARITHMETIC_OPTIONS] = {"accumulate", SDLA_OPTION_CHOICE, "fp32|fp16|bf16", "format of a linear layer's sums",
                                 .fallback = "fp32"},
    [SDLA_STORAGE_OPTIONS] = {"keep", SDLA_OPTION_TEXTS, "NAME[=FORMAT]",
                              .help = "keep the matrices so named wider, as lm_head or layers.0=mxfp8"},
    {"sparsity", SDLA_OPTION_CHOICE, "dense|8:16|4:16", "prune weights to the largest 8 or 4 of every 16",
     .fallback = "dense"},
    {"rounding", SDLA_OPTION_CHOICE, "nearest|stochastic", "of casts to under 16 bits; draws follow --seed",
     .fallback = "nearest"},
    {"overflow", SDLA_OPTION_CHOICE, "auto|saturated|unsaturated", "what those casts do past the largest value",
     .fallback = "auto"},
    {"scale-rule", SDLA_OPTION_CHOICE, "floor|even|ceil|rceil", "how an MX block gets its scale", .fallback = "floor"},
    {0},
};

const sdla_option sdla_compression_options[] = {
    {"kv-compression", SDLA_OPTION_CHOICE, "off|2|4", "bits that the chip's KV engine keeps of older tokens",
     .fallback = "off"},
    {"kv-recent", SDLA_OPTION_COUNT, "N", "tokens that it keeps whole, at least; a multiple of 64", .fallback = "64",
     .minimum = SDLA_KV_GROUP, .maximum = 1 << 30},
    {0},
};

static const sdla_option_value *value_of(const sdla_invocation *invocation, const char *name) {
  static const sdla_option_value absent = {0};
  SDLA_EACH (value, invocation->values)
    if (strcmp(value->option->name, name) == 0) return value;
  return &absent;
}

static bool is_chosen(const sdla_invocation *invocation, const char *name) {
  return value_of(invocation, name)->given || value_of(invocation, "dtype")->given;
}

static sdla_format format_of(const sdla_invocation *invocation, const char *name) {
  const sdla_option_value *own = value_of(invocation, name);
  return is_chosen(invocation, name) ? (sdla_format)(own->given ? own : value_of(invocation, "dtype"))->integer
                                     : SDLA_BF16;
}

sdla_model_formats sdla_given_formats(const sdla_invocation *invocation) {
  sdla_format common = format_of(invocation, "dtype");
  return (sdla_model_formats){
      .weights = format_of(invocation, "weights"),
      .activations = format_of(invocation, "activations"),
      .kv = format_of(invocation, "kv"),
      .wide = sdla_format_is_narrow(common) ? SDLA_BF16 : common,
      .sparsity = (sdla_sparsity)value_of(invocation, "sparsity")->integer,
      .arithmetic = {.accumulator = (sdla_format)value_of(invocation, "accumulate")->integer,
                     .cast = {.rounding = (sdla_rounding)value_of(invocation, "rounding")->integer,
                              .overflow = (sdla_overflow)value_of(invocation, "overflow")->integer,
                              .scale_rule = (sdla_scale_rule)value_of(invocation, "scale-rule")->integer,
                              .seed = (uint64_t)value_of(invocation, "seed")->integer}}};
}

static void follow_config(const sdla_invocation *invocation, const sdla_quantization *config, sdla_model_formats *out) {
  const sdla_model_formats *stored = &config->formats;
  if (config->has_activations && !is_chosen(invocation, "activations")) out->activations = stored->activations;
  if (config->has_kv && !is_chosen(invocation, "kv")) out->kv = stored->kv;
  if (!is_chosen(invocation, "weights")) out->weights = stored->weights;
  /* Naming the checkpoint's own format changes nothing. */
  if (out->weights != stored->weights) return;
  if (!value_of(invocation, "sparsity")->given) out->sparsity = stored->sparsity;
  SDLA_EACH (rule, stored->kept) *SDLA_PUSH(invocation->arena, out->kept) = *rule;
}

sdla_status sdla_resolve_formats(sdla_invocation *invocation, const sdla_quantization *config, sdla_model_formats *out,
                                 sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  *out = sdla_given_formats(invocation);
  SDLA_EACH (text, value_of(invocation, "keep")->texts)
    SDLA_TRY_IN(sdla_keep_rule_parse(arena, *text, SDLA_PUSH(arena, out->kept), error), error, "--keep");
  if (!config && out->kept.count)
    return SDLA_REFUSE(error, "--keep names a model's matrices, and there is no model here; leave it out");
  if (config && config->method) follow_config(invocation, config, out);
  sdla_tree inputs = invocation->inputs, kept = sdla_tree_list(inputs, "keep");
  SDLA_EACH (rule, out->kept) sdla_tree_text(kept, NULL, sdla_keep_rule_spell(arena, rule));
  sdla_tree_text(inputs, "weights", sdla_formats[out->weights].name);
  sdla_tree_text(inputs, "activations", sdla_formats[out->activations].name);
  sdla_tree_text(inputs, "kv", sdla_formats[out->kv].name);
  sdla_tree_text(inputs, "sparsity", sdla_sparsity_names[out->sparsity]);
  return SDLA_OK;
}

void sdla_warn_of_idle_casts(sdla_invocation *invocation, const sdla_model_formats *formats) {
  bool narrow = sdla_format_is_narrow(formats->weights) || sdla_format_is_narrow(formats->activations) ||
                sdla_format_is_narrow(formats->kv) || formats->kv_recent;
  SDLA_EACH (rule, formats->kept) narrow |= rule->has_format && sdla_format_is_narrow(rule->format);
  if (!narrow) sdla_warn_unused(invocation, "rounding overflow scale-rule", "unless some format is under 16 bits");
}

sdla_status sdla_resolve_compression(const sdla_invocation *invocation, const sdla_chip *chip,
                                     sdla_model_formats *formats, sdla_error *error) {
  int64_t choice = value_of(invocation, "kv-compression")->integer;
  const sdla_option_value *recent = value_of(invocation, "kv-recent");
  if (!choice) return recent->given ? SDLA_REFUSE(error, "--kv-recent needs --kv-compression 2 or 4") : SDLA_OK;
  SDLA_TRY_IN(sdla_chip_require_kv_engine(chip, error), error, "--kv-compression");
  if (recent->integer % SDLA_KV_GROUP)
    return SDLA_REFUSE(error, "--kv-recent is %s, but must be a multiple of %d", recent->text, SDLA_KV_GROUP);
  if (sdla_format_is_narrow(formats->kv))
    return SDLA_REFUSE(error, "--kv-compression keeps recent tokens whole, and the cache is %s; add --kv bf16",
                       sdla_formats[formats->kv].name);
  formats->kv_packed = choice == 1 ? SDLA_INT2 : SDLA_INT4;
  formats->kv_recent = recent->integer;
  return SDLA_OK;
}
