#include "command/groups.h"

#include <sched.h>

const sdla_option sdla_chip_options[] = {
    {"chip", SDLA_OPTION_TEXT, "NAME|FILE", "a built-in chip, or a chip file", .fallback = "maia200"},
    {"set", SDLA_OPTION_TEXTS, "KEY=VALUE", .help = "override one field of the chip"},
    {0},
};

void sdla_put_known_errors(sdla_tree result, const sdla_chip *chip) {
  sdla_tree_text(result, "known_error", NULL);
  if (!chip->known_errors.count) return;
  sdla_tree all = sdla_tree_object(result, "known_error");
  SDLA_EACH (known, chip->known_errors) {
    sdla_tree entry = sdla_tree_object(all, known->name);
    sdla_tree_real(entry, "mean_error", known->mean);
    sdla_tree_text(entry, "note", known->note);
  }
}

sdla_status sdla_given_chip(const sdla_invocation *invocation, const sdla_chip **out, sdla_error *error) {
  if (invocation->chip) return *out = invocation->chip, SDLA_OK;
  const sdla_option_value *settings = sdla_given(invocation, "set");
  SDLA_TRY(sdla_chip_load(invocation->arena, sdla_given(invocation, "chip")->text, settings->texts.items,
                          settings->texts.count, out, error));
  sdla_put_known_errors(invocation->result, *out);
  return SDLA_OK;
}

const sdla_option sdla_compiler_options[] = {
    {"no-fuse", SDLA_OPTION_SWITCH, .help = "compile each operator to a kernel of its own"},
    {"tile-mode", SDLA_OPTION_CHOICE, "auto|gemm|bandwidth|fused|cim",
     "the tensor unit's mode; auto takes each operator's fastest", .fallback = "auto"},
    {"placement", SDLA_OPTION_CHOICE, "local|interleaved",
     "of weights and cache on non-uniform DRAM: by the cluster that uses them, or over all dies", .fallback = "local"},
    {0},
};

sdla_compile_options sdla_given_compiler(const sdla_invocation *invocation) {
  return (sdla_compile_options){.no_fuse = sdla_given(invocation, "no-fuse")->integer,
                                .interleaved = sdla_given(invocation, "placement")->integer,
                                .tile_mode = (sdla_tile_mode)sdla_given(invocation, "tile-mode")->integer,
                                .own_kernels = invocation->own_kernels,
                                .dumps = invocation->dumps};
}

const sdla_option sdla_simulation_options[] = {
    {"threads", SDLA_OPTION_COUNT, "N", "host threads that compute values (default: one for each core)",
     .host_only = true, .minimum = 1, .maximum = 1024},
    {"seed", SDLA_OPTION_COUNT, "N", "seed of every draw", .fallback = "0"},
    {"exact", SDLA_OPTION_SWITCH, .help = "simulate without shortcuts: slower; the same values, and time within 1%"},
    {"network", SDLA_OPTION_CHOICE, "flow|packet", "the model of the network between chips", .fallback = "flow"},
    {0},
};

sdla_timing_options sdla_given_timing(const sdla_invocation *invocation) {
  return (sdla_timing_options){.exact = sdla_given(invocation, "exact")->integer,
                               .progress = &invocation->progress,
                               .recorder = invocation->recorder,
                               .network = (sdla_network_model)sdla_given(invocation, "network")->integer,
                               .seed = (uint64_t)sdla_given(invocation, "seed")->integer};
}

int sdla_given_threads(const sdla_invocation *invocation) {
  const sdla_option_value *threads = sdla_given(invocation, "threads");
  if (threads->given) return (int)threads->integer;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

sdla_values_options sdla_given_values(const sdla_invocation *invocation) {
  return (sdla_values_options){.threads = sdla_given_threads(invocation),
                               .exact = sdla_given(invocation, "exact")->integer,
                               .seed = (uint64_t)sdla_given(invocation, "seed")->integer,
                               .progress = &invocation->progress};
}
