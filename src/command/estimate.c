/* `estimate`: the cost of one step of a model, without weights. */
#include "command/batch_options.h"
#include "command/general_options.h"
#include "command/kernel_options.h"
#include "command/model_options.h"
#include "command/results.h"
#include "command/routing_options.h"
#include "command/split_options.h"
#include "command/survey.h"

#include <string.h>

static sdla_status estimate(sdla_invocation *invocation, sdla_error *error) {
  bool general = sdla_general_is_named(sdla_given(invocation, "model")->text);
  if (general && sdla_given(invocation, "kv-compression")->integer)
    return SDLA_REFUSE(error, "only a language model has a cache for --kv-compression; leave it out");
  if (general) return sdla_estimate_general(invocation, error);
  SDLA_TRY(sdla_check_no_dimensions(invocation, error));
  sdla_deployment deployment;
  sdla_model *model;
  sdla_estimate estimated;
  SDLA_TRY(sdla_given_model(invocation, &model, error));
  SDLA_TRY(sdla_given_deployment(invocation, model, &deployment, error));
  SDLA_TRY(sdla_given_split(invocation, &deployment, error));
  SDLA_TRY(sdla_given_routing(invocation, model, &deployment.routing, error));
  SDLA_TRY(sdla_estimate_given(invocation, model, &deployment, &estimated, error));
  const sdla_measurement *measured = &estimated.measurement;
  sdla_put_model_notes(invocation, model);
  sdla_warn_of_idle_casts(invocation, &deployment.formats);
  sdla_put_compiler_warnings(invocation, &measured->compiled);
  if (sdla_put_findings(invocation, &measured->timing.findings)) return SDLA_OK;
  sdla_put_steps(invocation, invocation->result, deployment.chip, &measured->timing, estimated.tokens);
  sdla_tree_integer(invocation->inputs, "micro_batches", estimated.micro_batches);
  sdla_put_memory(invocation->result, &measured->compiled, model->state_space.size > 0);
  sdla_put_routing(invocation->result, &estimated);
  return SDLA_OK;
}

static void summarise(sdla_text *text, const json_t *result) {
  if (sdla_tree_at(result, "synapses")) {
    sdla_summary_spiking(text, result);
    return;
  }
  if (sdla_tree_at(result, "inputs.dimensions")) {
    sdla_summarise_general(text, result);
    return;
  }
  sdla_arena *arena = text->arena;
  bool decodes = strcmp(sdla_text_at(result, "inputs.phase"), "decode") == 0;
  bool mixed = strcmp(sdla_text_at(result, "inputs.phase"), "mixed") == 0;
  const char *kind = decodes ? "a decode step after" : "a prefill of";
  sdla_text_print(text, "%s on %s in %s: %s %s tokens, batch %s\n", sdla_text_at(result, "inputs.model"),
                  sdla_chips_text(arena, result), sdla_formats_text(arena, result), mixed ? "a mixed step of" : kind,
                  sdla_count_at(arena, result, mixed ? "tokens" : "inputs.context"),
                  sdla_count_at(arena, result, "inputs.batch"));
  sdla_grid grid = sdla_summary_steps(arena, result);
  bool recurrent = sdla_number_at(result, "memory.state_bytes") > 0;
  SDLA_GRID_ROW(&grid, "memory",
                sdla_arena_format(
                    arena, "%s of weights, %s of %s, %s of activations",
                    sdla_quantity_at(arena, result, "memory.weights_bytes", SDLA_BYTES),
                    sdla_quantity_at(arena, result, recurrent ? "memory.state_bytes" : "memory.kv_bytes", SDLA_BYTES),
                    recurrent ? "recurrent state" : "KV cache",
                    sdla_quantity_at(arena, result, "memory.activations_bytes", SDLA_BYTES)));
  if (sdla_number_at(result, "memory.resident_bytes") > 0)
    SDLA_GRID_ROW(&grid, "",
                  sdla_arena_format(arena, "%s of the weights and cache stay in SRAM",
                                    sdla_quantity_at(arena, result, "memory.resident_bytes", SDLA_BYTES)));
  sdla_summary_routing(&grid, result);
  sdla_summary_defaults(&grid, result);
  sdla_grid_print(&grid, text);
  sdla_text_print(text, "\n");
  sdla_summary_operators(text, result);
}

static sdla_status estimate_with_kernels(sdla_invocation *invocation, sdla_error *error) {
  SDLA_TRY(sdla_given_chip(invocation, &invocation->chip, error));
  if (sdla_chip_is_neuromorphic(invocation->chip)) return sdla_put_spiking(invocation, invocation->chip, error);
  return sdla_run_with_kernels(invocation, estimate, error);
}

const sdla_command sdla_estimate_command = {
    .name = "estimate",
    .summary = "time one step of a model from its shape alone",
    .details =
        "The step is compiled as `run` compiles it, and its program is executed for time only.\n"
        "MODEL may also be an ONNX file, a SCALE-Sim layer table (.csv), or a built-in workload such as resnet-50.",
    .options = {sdla_model_options, sdla_workload_options, sdla_general_options, sdla_batch_options,
                sdla_routing_options, sdla_chip_options, sdla_split_options, sdla_format_options,
                sdla_compression_options, sdla_compiler_options, sdla_kernel_options, sdla_simulation_options,
                sdla_explain_options},
    .examples = {"estimate qwen2.5-7b --phase decode --batch 16 --context 16384",
                 "estimate llama-3.1-8b --phase prefill --context 2048 --set clock=2GHz",
                 "estimate qwen3-30b-a3b --batch 64 --skew 1 --tp 4 --pp 2",
                 "estimate llama-3.1-8b --sequence 30x4096 --sequence 2x200 --sequence 1024+512"},
    .run = estimate_with_kernels,
    .summarise = summarise,
};
