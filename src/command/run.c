/* `run`: generates tokens from a checkpoint, and reports their simulated time. */
#include "command/kernel_options.h"
#include "command/model_options.h"
#include "command/results.h"
#include "command/routing_options.h"
#include "command/split_options.h"
#include "command/transcript.h"
#include "study/generate_batch.h"

#include <string.h>

typedef struct {
  sdla_invocation *invocation;
  sdla_model *model;
  int32_t count; /* of prompts */
  bool batched;
  sdla_generation_request *requests;
  sdla_transcript *transcripts;
  sdla_output *logits_file, *routing_file; /* or NULL */
} session;

static bool has(const sdla_invocation *invocation, const char *name) { return sdla_given(invocation, name)->given; }

static sdla_status check_usage(const sdla_invocation *invocation, sdla_error *error) {
  bool chat = sdla_given(invocation, "chat")->integer;
  if (has(invocation, "prompt") == has(invocation, "input-ids"))
    return SDLA_REFUSE(error, "give either --prompt TEXT or --input-ids 1,2,3");
  if (chat && !has(invocation, "prompt")) return SDLA_REFUSE(error, "--chat needs --prompt, not --input-ids");
  if (!chat && has(invocation, "system")) return SDLA_REFUSE(error, "--system is part of a conversation; add --chat");
  if (!has(invocation, "temperature") && (has(invocation, "top-k") || has(invocation, "top-p")))
    return SDLA_REFUSE(error, "--top-k and --top-p shape a random draw; add a --temperature, such as 1");
  return SDLA_OK;
}

/* Ids need no tokenizer, so with them one that cannot be read costs only the text. */
static sdla_status load_tokenizer(sdla_invocation *invocation, const sdla_model *model, const sdla_tokenizer **out,
                                  sdla_error *error) {
  sdla_status status = sdla_model_tokenizer(invocation->arena, model, out, error);
  if (status == SDLA_OK && !*out && has(invocation, "prompt"))
    return SDLA_REFUSE(error, "%s has no tokenizer.json, which --prompt needs; add that file, or give --input-ids",
                       model->source.name);
  if (status == SDLA_OK || status == SDLA_INTERRUPTED || has(invocation, "prompt")) return status;
  sdla_warn(invocation, "the tokens are not turned into text: %s", error->message);
  *out = NULL;
  return SDLA_OK;
}

static sdla_status read_prompt(sdla_invocation *invocation, const sdla_tokenizer *tokenizer, int32_t number,
                               sdla_generation_request *request, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  if (!has(invocation, "prompt")) {
    const sdla_option_value *given = sdla_given(invocation, "input-ids");
    sdla_option_value ids = {.option = given->option};
    SDLA_TRY(sdla_option_parse(arena, given->texts.items[number], &ids, error));
    SDLA_EACH (id, ids.counts) *SDLA_PUSH(arena, request->prompt) = (int32_t)*id;
    return SDLA_OK;
  }
  const char *prompt = sdla_given(invocation, "prompt")->texts.items[number];
  if (!sdla_given(invocation, "chat")->integer)
    return sdla_tokenizer_encode(arena, tokenizer, prompt, strlen(prompt), true, &request->prompt, error);
  int32_t *end_of_turn = SDLA_PUSH(arena, request->end_tokens);
  return sdla_tokenizer_encode_chat(arena, tokenizer, sdla_given(invocation, "system")->text, prompt, &request->prompt,
                                    end_of_turn, error);
}

/* The default gives way to a model's last position; a number that the user chose does not. */
static int64_t resolve_max_tokens(sdla_invocation *invocation, const sdla_model *model, int64_t prompt_tokens) {
  int64_t count = sdla_given(invocation, "max-tokens")->integer;
  if (!has(invocation, "max-tokens") && sdla_model_has_fixed_range(model))
    count = sdla_clamp(model->positions - prompt_tokens + 1, 1, count);
  sdla_tree_integer(invocation->inputs, "max_tokens", count);
  return count;
}

/* Each prompt draws by a seed of its own, the first by --seed itself. */
static sdla_status prepare_request(const session *s, const sdla_tokenizer *tokenizer, int32_t number,
                                   sdla_error *error) {
  sdla_invocation *invocation = s->invocation;
  sdla_arena *arena = invocation->arena;
  sdla_generation_request *request = &s->requests[number];
  sdla_transcript *t = &s->transcripts[number];
  *request = (sdla_generation_request){
      .on_token = sdla_transcript_take, .context = t, .values = sdla_given_values(invocation)};
  *t = (sdla_transcript){.invocation = invocation, .text = {.arena = arena}};
  SDLA_TRY(sdla_model_end_tokens(arena, s->model, &request->end_tokens, error));
  SDLA_TRY(read_prompt(invocation, tokenizer, number, request, error));
  bool chat = sdla_given(invocation, "chat")->integer;
  if (tokenizer) t->detokenizer = sdla_detokenizer_create(arena, tokenizer, !chat);
  if (!s->batched) t->echo = !chat && has(invocation, "prompt") ? sdla_given(invocation, "prompt")->text : "";
  if (s->logits_file) t->row_bytes = (size_t)s->model->vocabulary * sizeof(float);
  request->sampling = (sdla_sampling){.temperature = sdla_given(invocation, "temperature")->real,
                                      .top_k = sdla_given(invocation, "top-k")->integer,
                                      .top_p = sdla_given(invocation, "top-p")->real,
                                      .seed = request->values.seed + (uint64_t)number};
  return SDLA_OK;
}

static sdla_status prepare(session *s, sdla_error *error) {
  sdla_invocation *invocation = s->invocation;
  const char *logits_path = sdla_given(invocation, "logits")->text;
  const char *routing_path = sdla_given(invocation, "save-routing")->text;
  SDLA_TRY(sdla_check_has_experts(invocation, "save-routing", s->model, error));
  if (logits_path) SDLA_TRY(sdla_output_open(invocation->arena, logits_path, &s->logits_file, error));
  if (routing_path) SDLA_TRY(sdla_output_open(invocation->arena, routing_path, &s->routing_file, error));
  const sdla_tokenizer *tokenizer;
  SDLA_TRY(load_tokenizer(invocation, s->model, &tokenizer, error));
  int64_t longest = 0;
  for (int32_t i = 0; i < s->count; i++) {
    SDLA_TRY(prepare_request(s, tokenizer, i, error));
    longest = sdla_max(longest, s->requests[i].prompt.count);
  }
  int64_t max_tokens = resolve_max_tokens(invocation, s->model, longest);
  for (int32_t i = 0; i < s->count; i++) s->requests[i].max_tokens = max_tokens;
  return SDLA_OK;
}

/* The steps of the original generation, which are all that --sensitivity needs. */
static void repeat_for_time(const session *s) {
  const json_t *original = s->invocation->original;
  for (int32_t number = 0; number < s->count; number++) {
    const json_t *sequence =
        s->batched ? json_array_get(sdla_tree_at(original, "sequences"), (size_t)number) : original;
    const json_t *ids = sdla_tree_at(sequence, "input_ids");
    sdla_generation_request *request = &s->requests[number];
    for (size_t i = 0; i < json_array_size(ids); i++)
      *SDLA_PUSH(s->invocation->arena, request->prompt) = (int32_t)json_integer_value(json_array_get(ids, i));
    request->max_tokens = (int64_t)json_array_size(sdla_tree_at(sequence, "output_ids"));
    request->time_only = true;
  }
}

static void put_ids(sdla_tree list, const sdla_tokens *tokens) {
  SDLA_EACH (token, *tokens) sdla_tree_integer(list, NULL, *token);
}

static void put_sequence(sdla_tree object, const session *s, int32_t number, const sdla_generation *generated) {
  sdla_transcript *t = &s->transcripts[number];
  put_ids(sdla_tree_list(object, "input_ids"), &s->requests[number].prompt);
  put_ids(sdla_tree_list(object, "output_ids"), &generated->tokens);
  if (t->detokenizer)
    sdla_tree_bytes(object, "text", sdla_text_string(&t->text), t->text.length);
  else
    sdla_tree_text(object, "text", NULL);
  sdla_tree_text(object, "finish_reason", generated->ended ? "stop" : "length");
}

static sdla_status generate(const session *s, const sdla_deployment *deployment, sdla_batch_generation *out,
                            sdla_error *error) {
  sdla_arena *arena = s->invocation->arena;
  sdla_batch_request request = {s->requests, s->count, sdla_given(s->invocation, "step-tokens")->integer};
  if (s->batched) return sdla_generate_batch(arena, s->model, deployment, &request, out, error);
  SDLA_TRY(sdla_generate(arena, s->model, deployment, s->requests, &out->all, error));
  out->each = &out->all;
  out->prefill_tokens = s->requests->prompt.count;
  out->decode_tokens = out->all.tokens.count - 1;
  return SDLA_OK;
}

/* Only the compilation of every shape shows whether each --kernel and --define is used. So that a mistake in one is not
 * found after the weights are fetched and the text is written, the steps are first taken for their time alone. */
static sdla_status try_kernels(session trial, sdla_deployment *deployment, sdla_error *error) {
  sdla_invocation *invocation = trial.invocation;
  if (!has(invocation, "kernel") && !has(invocation, "define")) return SDLA_OK;
  trial.requests = sdla_arena_copy(invocation->arena, trial.requests, (size_t)trial.count, sizeof *trial.requests);
  for (int32_t i = 0; i < trial.count; i++) trial.requests[i].time_only = true;
  sdla_deployment unrecorded = *deployment;
  unrecorded.timing.recorder = NULL;
  deployment->compiler.dumps = NULL; /* the trial makes them */
  sdla_batch_generation generated;
  SDLA_TRY(generate(&trial, &unrecorded, &generated, error));
  return generated.all.findings.count ? SDLA_OK : sdla_own_kernels_check(invocation->own_kernels, error);
}

static sdla_status run(sdla_invocation *invocation, sdla_error *error) {
  sdla_deployment deployment;
  session s = {.invocation = invocation};
  SDLA_TRY(check_usage(invocation, error));
  SDLA_TRY(sdla_given_model(invocation, &s.model, error));
  SDLA_TRY(sdla_given_deployment(invocation, s.model, &deployment, error));
  SDLA_TRY(sdla_given_split(invocation, &deployment, error));
  if (sdla_split_linked(deployment.split) > 1)
    sdla_warn(invocation,
              "the replicas that share experts each take all the prompts; `estimate` gives them different tokens");
  s.count = sdla_given(invocation, "prompt")->texts.count + sdla_given(invocation, "input-ids")->texts.count;
  s.batched = s.count > 1 || has(invocation, "step-tokens");
  s.requests = SDLA_NEW(invocation->arena, sdla_generation_request, s.count);
  s.transcripts = SDLA_NEW(invocation->arena, sdla_transcript, s.count);
  if (invocation->original) {
    repeat_for_time(&s);
  } else {
    SDLA_TRY(prepare(&s, error));
    SDLA_TRY(try_kernels(s, &deployment, error));
  }
  sdla_batch_generation generated;
  const sdla_generation *all = &generated.all;
  SDLA_TRY(generate(&s, &deployment, &generated, error));
  sdla_put_model_notes(invocation, s.model);
  sdla_warn_of_idle_casts(invocation, &deployment.formats);
  sdla_warn_unused(invocation, "micro-batches", "on `run`, whose prompts pass through the stages together");
  SDLA_EACH (warning, all->warnings) sdla_warn(invocation, "%s", *warning);
  if (sdla_put_findings(invocation, &all->findings)) return SDLA_OK;
  SDLA_TRY(sdla_transcripts_finish(s.transcripts, s.count, s.logits_file, error));
  if (s.routing_file) SDLA_TRY(sdla_routing_record_write(invocation->arena, &all->routing, s.routing_file, error));

  sdla_tree result = invocation->result, list = s.batched ? sdla_tree_list(result, "sequences") : result;
  for (int32_t i = 0; i < s.count; i++)
    put_sequence(s.batched ? sdla_tree_object(list, NULL) : result, &s, i, &generated.each[i]);
  const sdla_chip *chip = deployment.chip;
  sdla_put_steps(invocation, sdla_tree_object(result, "prefill"), chip, &all->prefill, generated.prefill_tokens);
  sdla_put_steps(invocation, sdla_tree_object(result, "decode"), chip, &all->decode, generated.decode_tokens);
  return SDLA_OK;
}

static const sdla_option options[] = {
    {"prompt", SDLA_OPTION_TEXT, "TEXT", .help = "the text to continue; repeat it for a batch", .repeatable = true},
    {"input-ids", SDLA_OPTION_COUNTS, "1,2,3", "the prompt as token ids; repeat it for a batch", .repeatable = true,
     .maximum = INT32_MAX},
    {"chat", SDLA_OPTION_SWITCH, .help = "make the prompt a user's turn, in the model's chat layout"},
    {"system", SDLA_OPTION_TEXT, "TEXT", .help = "the system message of --chat"},
    {"max-tokens", SDLA_OPTION_COUNT, "N", "the most tokens to generate", .fallback = "32", .minimum = 1,
     .maximum = INT32_MAX},
    {"step-tokens", SDLA_OPTION_COUNT, "N", "the most tokens in a step of a batch; longer prompts go in chunks",
     .fallback = "2048", .minimum = 1, .maximum = INT32_MAX},
    {"temperature", SDLA_OPTION_QUANTITY, "T", "above 0, draw tokens by --seed; at 0, take the likeliest",
     .fallback = "0"},
    {"top-k", SDLA_OPTION_COUNT, "K", "draw among the K likeliest tokens; 0 for all", .fallback = "0"},
    {"top-p", SDLA_OPTION_QUANTITY, "P", "draw among the likeliest tokens that hold this share of the probability",
     .fallback = "1", .maximum = 1},
    {"logits", SDLA_OPTION_TEXT, "FILE.npy", .help = "write the logits as float32, a row for each generated token",
     .writes = true},
    {"save-routing", SDLA_OPTION_TEXT, "FILE.json", .help = "write each token's experts, for `estimate --routing`",
     .writes = true},
    {0},
};

static sdla_status run_with_kernels(sdla_invocation *invocation, sdla_error *error) {
  return sdla_run_with_kernels(invocation, run, error);
}

const sdla_command sdla_run_command = {
    .name = "run",
    .summary = "generate text with a model on a simulated chip, and time it",
    .details = "The tokens and their time both come from executing the compiled program.",
    .options = {sdla_model_options, options, sdla_chip_options, sdla_split_options, sdla_format_options,
                sdla_compression_options, sdla_compiler_options, sdla_kernel_options, sdla_simulation_options,
                sdla_explain_options},
    .examples = {"run openai-community/gpt2 --prompt \"The capital of France is\" --max-tokens 16",
                 "run HuggingFaceTB/SmolLM2-135M-Instruct --chat --prompt \"What is SRAM?\" --temperature 0.7",
                 "run my-checkpoint --input-ids 1,2,3 --dtype fp32 --logits logits.npy"},
    .run = run_with_kernels,
    .summarise = sdla_summary_generation,
};
