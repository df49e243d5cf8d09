/* The options that choose formats and rounding. */
#pragma once

#include "command/command.h"
#include "import/precision.h"
#include "machine/chip.h"

/* --dtype, --weights, --activations, --kv and --accumulate, then --keep, --sparsity, --rounding, --overflow and
 * --scale-rule. */
extern const sdla_option sdla_format_options[];
/* For commands that take only its end: the places of --accumulate and of --keep. */
enum { SDLA_ARITHMETIC_OPTIONS = 4, SDLA_STORAGE_OPTIONS = 5 };

/* From the flags alone, and without --keep. An option that the command lacks has its default. */
sdla_model_formats sdla_given_formats(const sdla_invocation *invocation);
/* Adds --keep, and what the flags leave to a model's quantization_config, which may be NULL. Records the outcome in
 * `inputs`. */
sdla_status sdla_resolve_formats(sdla_invocation *invocation, const sdla_quantization *config, sdla_model_formats *out,
                                 sdla_error *error);
void sdla_warn_of_idle_casts(sdla_invocation *invocation, const sdla_model_formats *formats);

/* --kv-compression and --kv-recent. A command without them has no compression. */
extern const sdla_option sdla_compression_options[];
sdla_status sdla_resolve_compression(const sdla_invocation *invocation, const sdla_chip *chip,
                                     sdla_model_formats *formats, sdla_error *error);
