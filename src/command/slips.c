#include "command/slips.h"

#include "base/suggest.h"

#include <string.h>

/* `ours` is an option or a command. These are advice and not aliases, since few mean quite the same. */
typedef struct {
  const char *ours, *theirs; /* the second has a space round each word */
  const char *remark;        /* in place of a question, or NULL */
} translation;

static const translation commands[] = {
    {"serving", " serve server bench benchmark "},
    {"run", " generate chat complete "},
    {"estimate", " simulate latency throughput profile "},
    {"accuracy", " eval evaluate perplexity "},
    {"match", " compare "},
    {"plan", " deploy "},
    {"show", " list models chips "},
};

/* The first row whose option the command has decides. */
static const translation flags[] = {
    {"weights", " quantization quantisation quant q dtype format "},
    {"chip", " gpu device hardware accelerator "},
    {"chips", " gpus num-gpus devices "},
    {"max-chips", " chips gpus num-gpus devices "},
    {"max-chips", " tp pp dp ep tensor-parallel-size pipeline-parallel-size data-parallel-size ",
     "it searches for the split itself, within --max-chips; `sdla serving` replays one that you choose"},
    {"ep", " enable-expert-parallel expert-parallel-size "},
    {"requests", " dataset dataset-path dataset-name workload load "},
    {"count", " num-prompts num-requests "},
    {"rate", " request-rate qps rps "},
    {"concurrency", " max-concurrency users "},
    {"input-len", " random-input-len isl prompt-len context "},
    {"output-len", " random-output-len osl max-tokens "},
    {"shared-prefix-len", " random-prefix-len prefix-len "},
    {"tpot", " itl tbt "},
    {"ttft", " goodput slo ", "the targets are --ttft TIME and --tpot TIME"},
    {"speculative-tokens", " num-speculative-tokens speculative-config "},
    {"draft", " speculative-model "},
    {"offload", " swap-space kv-offloading-size "},
    {"no-prefix-cache", " no-enable-prefix-caching "},
    {"no-prefix-cache", " enable-prefix-caching ", "the prefix cache is on unless you give --no-prefix-cache"},
    {"max-batch-tokens", " enable-chunked-prefill ", "prompts are always cut in pieces, to fit --max-batch-tokens"},
    {"requests", " max-model-len ", "a request may be as long as the model and the memory allow"},
    {"batch", " batch-size max-num-seqs "},
    {"max-batch", " batch batch-size "},
    {"context", " max-model-len seq-len context-length input-len "},
    {"max-tokens", " max-new-tokens output-len n-predict "},
    {"text", " prompt dataset file "},
};

static bool lists(sdla_arena *arena, const translation *row, const char *word) {
  return *word && strstr(row->theirs, sdla_arena_format(arena, " %s ", word));
}

const char *sdla_advice_on_command(sdla_arena *arena, const char *typed, const char *otherwise) {
  sdla_suggestion suggestion = {.typed = typed};
  for (const sdla_command *const *command = sdla_commands; *command; command++)
    sdla_suggestion_consider(&suggestion, (*command)->name);
  for (const translation *row = commands; row < commands + SDLA_COUNT(commands); row++)
    if (lists(arena, row, typed)) suggestion.nearest = row->ours;
  return sdla_suggestion_text(arena, &suggestion, otherwise);
}

static bool takes(const sdla_command *command, const char *name) {
  for (int group = 0; group < SDLA_MAX_OPTION_GROUPS; group++)
    for (const sdla_option *option = command->options[group]; option && option->name; option++)
      if (strcmp(option->name, name) == 0) return true;
  return false;
}

const char *sdla_advice_on_flag(const sdla_invocation *invocation, const char *typed, const char *otherwise) {
  sdla_arena *arena = invocation->arena;
  const char *name = typed + strspn(typed, "-");
  for (const translation *row = flags; row < flags + SDLA_COUNT(flags); row++)
    if (lists(arena, row, name) && takes(invocation->command, row->ours))
      return sdla_arena_format(arena, row->remark ? "; %s" : "; did you mean '--%s'?",
                               row->remark ? row->remark : row->ours);
  /* Without the dashes, which would make any two short names alike. */
  sdla_suggestion suggestion = {.typed = name};
  SDLA_EACH (value, invocation->values) sdla_suggestion_consider(&suggestion, value->option->name);
  sdla_text owners = {.arena = arena};
  for (const sdla_command *const *command = sdla_commands; *command; command++)
    if (*command != invocation->command && takes(*command, name))
      sdla_text_print(&owners, "%s`%s`", owners.length ? ", " : ", but of ", (*command)->name);
  if (suggestion.nearest) otherwise = sdla_arena_format(arena, "; did you mean '--%s'?", suggestion.nearest);
  return sdla_arena_format(arena, "%s%s", sdla_text_string(&owners), otherwise);
}
