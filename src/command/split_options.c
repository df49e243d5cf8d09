#include "command/split_options.h"

#include "isa/peers.h"

#include <inttypes.h>

#define CHIP_COUNT .minimum = 1, .maximum = SDLA_MAX_CHIPS

const sdla_option sdla_split_options[] = {
    {"chips", SDLA_OPTION_COUNT, "N", "tp x pp x dp; an omitted --tp, or else --dp, takes what is left", CHIP_COUNT},
    {"tp", SDLA_OPTION_COUNT, "N", "chips that share each layer", "1", "--tensor-parallel-size", CHIP_COUNT},
    {"pp", SDLA_OPTION_COUNT, "N", "stages that the layers are cut into", "1", "--pipeline-parallel-size", CHIP_COUNT},
    {"dp", SDLA_OPTION_COUNT, "N", "replicas that share the batch", "1", "--data-parallel-size", CHIP_COUNT},
    {"ep", SDLA_OPTION_COUNT, "N", "chips, of a stage's tp x dp, that the experts are spread over", "1", CHIP_COUNT},
    {"micro-batches", SDLA_OPTION_COUNT, "N",
     "parts of a replica's batch (default: the most that divide it, up to --pp)", CHIP_COUNT},
    {0},
};

sdla_split sdla_split_asked(const sdla_invocation *invocation) {
  const sdla_option_value *tp = sdla_given(invocation, "tp"), *dp = sdla_given(invocation, "dp");
  return (sdla_split){tp->given ? tp->integer : 0, sdla_given(invocation, "pp")->integer, dp->given ? dp->integer : 0,
                      sdla_given(invocation, "micro-batches")->integer, sdla_given(invocation, "ep")->integer};
}

sdla_status sdla_split_resolve(sdla_split asked, int64_t chips, sdla_deployment *deployment, sdla_error *error) {
  sdla_split *split = &deployment->split;
  *split = (sdla_split){sdla_max(asked.tp, 1), asked.pp, sdla_max(asked.dp, 1), asked.micro_batches, asked.ep};
  int64_t named = sdla_split_chips(*split);
  if (chips) {
    if (chips % named || (asked.tp && asked.dp && chips != named))
      return SDLA_REFUSE(error,
                         "--chips %" PRId64 " is not %stp x pp x dp, which is %" PRId64 " x %" PRId64 " x %" PRId64,
                         chips, asked.tp && asked.dp ? "" : "a multiple of ", split->tp, split->pp, split->dp);
    *(asked.tp ? &split->dp : &split->tp) *= chips / named;
  }
  if (split->tp * split->dp % split->ep)
    return SDLA_REFUSE(error,
                       "--ep %" PRId64 " does not divide a stage's tp x dp chips, which are %" PRId64 " x %" PRId64
                       "; try --tp %" PRId64 " --dp %" PRId64 ", which makes %" PRId64 " chips",
                       split->ep, split->tp, split->dp, split->tp, sdla_split_linked(*split),
                       split->tp * split->pp * sdla_split_linked(*split));
  /* Replicas that share no experts need no network between them. */
  return sdla_peers_verify_count(deployment->chip, split->tp * split->pp * sdla_split_linked(*split), error);
}

sdla_status sdla_given_split(sdla_invocation *invocation, sdla_deployment *deployment, sdla_error *error) {
  SDLA_TRY(
      sdla_split_resolve(sdla_split_asked(invocation), sdla_given(invocation, "chips")->integer, deployment, error));
  if (sdla_split_chips(deployment->split) == 1) sdla_warn_unused(invocation, "network", "on one chip");
  sdla_tree_integer(invocation->inputs, "chips", sdla_split_chips(deployment->split));
  sdla_tree_integer(invocation->inputs, "tp", deployment->split.tp);
  sdla_tree_integer(invocation->inputs, "dp", deployment->split.dp);
  return SDLA_OK;
}

const char *sdla_chips_text(sdla_arena *arena, const json_t *result) {
  static const char *const ways[] = {"tp", "pp", "dp", "ep"};
  const json_t *inputs = sdla_tree_at(result, "inputs");
  sdla_text split = {.arena = arena};
  for (int i = 0; i < SDLA_COUNT(ways); i++)
    if (sdla_number_at(inputs, ways[i]) > 1)
      sdla_text_print(&split, "%s%s %.0f", split.length ? ", " : "", ways[i], sdla_number_at(inputs, ways[i]));
  if (!split.length) return sdla_text_at(inputs, "chip");
  return sdla_arena_format(arena, "%.0f x %s (%s)", sdla_number_at(inputs, "chips"), sdla_text_at(inputs, "chip"),
                           sdla_text_string(&split));
}
