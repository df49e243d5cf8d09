#include "command/serving_options.h"

#include "command/chip_choices.h"
#include "command/routing_options.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_REQUESTS = 1000000000, MOST_TOKENS = 1000000000 };

const sdla_option sdla_load_options[] = {
    {"requests", SDLA_OPTION_TEXT, "FILE",
     .help = "a trace of requests, as Azure, Vidur, Mooncake, BurstGPT or LLMServingSim write it"},
    {"count", SDLA_OPTION_COUNT, "N", "requests or conversations to make, or to take from the trace", .minimum = 1,
     .maximum = MOST_REQUESTS},
    {"input-len", SDLA_OPTION_COUNT, "N", "tokens of each prompt", .minimum = 1, .maximum = MOST_TOKENS},
    {"output-len", SDLA_OPTION_COUNT, "N", "tokens of each answer", .minimum = 1, .maximum = MOST_TOKENS},
    {"rate", SDLA_OPTION_QUANTITY, "R", "mean arrivals a second, at random times", .minimum = 1e-9, .maximum = 1e12},
    {"burstiness", SDLA_OPTION_QUANTITY, "SHAPE", "of the gaps between those: 1 is Poisson, less is burstier", "1",
     .minimum = 0.01, .maximum = 1e9},
    {"concurrency", SDLA_OPTION_COUNT, "C", "keep so many under way instead", .minimum = 1},
    {"speed-up", SDLA_OPTION_QUANTITY, "X", "arrive so many times faster", "1", .minimum = 1e-9, .maximum = 1e12},
    {"turns", SDLA_OPTION_COUNT, "N", "turns of each conversation", "1", .minimum = 1, .maximum = 1e6},
    {"turn-input-len", SDLA_OPTION_COUNT, "N", "tokens added after each answer", "0", .maximum = MOST_TOKENS},
    {"tool-time", SDLA_OPTION_QUANTITY, "TIME", "the pause after each answer", "0", .unit = SDLA_SECONDS,
     .maximum = 86400},
    {"shared-prefix-len", SDLA_OPTION_COUNT, "N", "how many of each first prompt's tokens are the same in all", "0"},
    {0},
};

static bool is_given(const sdla_invocation *invocation, const char *name) {
  return sdla_given(invocation, name)->given;
}
static int64_t count_of(const sdla_invocation *invocation, const char *name) {
  return sdla_given(invocation, name)->integer;
}
static double real_of(const sdla_invocation *invocation, const char *name) {
  return sdla_given(invocation, name)->real;
}

static sdla_status read_trace(sdla_invocation *invocation, const char *path, sdla_load *load, sdla_error *error) {
  if (load->input || load->output)
    return SDLA_REFUSE(error, "--requests gives the lengths; leave out --input-len and --output-len");
  sdla_request_trace *trace = SDLA_NEW(invocation->arena, sdla_request_trace, 1);
  SDLA_TRY(sdla_request_trace_read(invocation->arena, path, trace, error));
  bool paced = load->concurrency || load->rate_per_s > 0;
  if (trace->unread_times && !paced)
    return SDLA_REFUSE(error,
                       "%s has no times of arrival; if the column '%s' has them, in seconds or as dates, name it "
                       "arrived_at, or else add --rate R or --concurrency C",
                       path, trace->unread_times);
  if (!trace->timed && !paced)
    return SDLA_REFUSE(
        error, "%s has lengths but no times of arrival (arrived_at or timestamp); add --rate R or --concurrency C",
        path);
  if (trace->blocks.count && (load->turns > 1 || load->shared_prefix))
    return SDLA_REFUSE(error, "%s says which prompts share a prefix; leave out --turns and --shared-prefix-len", path);
  if (trace->timed && paced)
    sdla_warn(invocation, "--%s takes the place of the times in %s", load->concurrency ? "concurrency" : "rate", path);
  if (trace->lacks_seconds && !paced)
    sdla_warn(invocation,
              "the times in %s have no seconds, so requests arrive in bunches; a spreadsheet keeps them in the format "
              "yyyy-mm-dd hh:mm:ss.000, or as numbers with all their digits",
              path);
  if (trace->warning) sdla_warn(invocation, "%s", trace->warning);
  if (trace->reordered) sdla_warn(invocation, "the requests in %s were not in order of time, and were sorted", path);
  if (load->conversations > trace->count) sdla_warn(invocation, "%s has only %d requests", path, trace->count);
  load->conversations = load->conversations ? sdla_min(load->conversations, trace->count) : trace->count;
  load->trace = trace;
  return SDLA_OK;
}

static sdla_status check_made_load(const sdla_load *load, sdla_error *error) {
  if (!load->conversations || !load->input || !load->output)
    return SDLA_REFUSE(
        error,
        "give a load: --requests FILE, or --count N --input-len A --output-len B with --rate R or --concurrency C");
  if (!load->concurrency && load->rate_per_s == 0)
    return SDLA_REFUSE(error, "say how the requests arrive: --rate R a second, or --concurrency C at all times");
  if (load->shared_prefix > load->input)
    return SDLA_REFUSE(error, "--shared-prefix-len %" PRId64 " is part of the prompt, and --input-len is only %" PRId64,
                       load->shared_prefix, load->input);
  return SDLA_OK;
}

sdla_status sdla_given_load(sdla_invocation *invocation, sdla_load *out, sdla_error *error) {
  *out = (sdla_load){.input = count_of(invocation, "input-len"),
                     .output = count_of(invocation, "output-len"),
                     .conversations = count_of(invocation, "count"),
                     .turns = count_of(invocation, "turns"),
                     .turn_input = count_of(invocation, "turn-input-len"),
                     .shared_prefix = count_of(invocation, "shared-prefix-len"),
                     .tool_s = real_of(invocation, "tool-time"),
                     .concurrency = count_of(invocation, "concurrency"),
                     .rate_per_s = real_of(invocation, "rate"),
                     .speed_up = real_of(invocation, "speed-up"),
                     .burstiness = real_of(invocation, "burstiness"),
                     .seed = (uint64_t)count_of(invocation, "seed")};
  if (out->concurrency && (out->rate_per_s > 0 || out->speed_up != 1))
    return SDLA_REFUSE(error,
                       "with --concurrency a request arrives when another ends; leave out --rate and --speed-up");
  if (out->burstiness != 1 && out->rate_per_s == 0)
    return SDLA_REFUSE(error, "--burstiness shapes the arrivals of --rate; add that");
  if (out->turns == 1 && (out->turn_input || out->tool_s > 0))
    sdla_warn(invocation, "--turn-input-len and --tool-time change nothing with one turn; add --turns N");
  const char *path = sdla_given(invocation, "requests")->text;
  SDLA_TRY(path ? read_trace(invocation, path, out, error) : check_made_load(out, error));
  if (sdla_load_requests(out) <= MOST_REQUESTS) return SDLA_OK;
  return SDLA_REFUSE(error, "the load has %" PRId64 " requests, and the most is %d", sdla_load_requests(out),
                     MOST_REQUESTS);
}

const sdla_option sdla_service_options[] = {
    {"ttft", SDLA_OPTION_QUANTITY, "TIME", "the target for the time to the first token, as 300ms", .unit = SDLA_SECONDS,
     .minimum = 1e-12},
    {"tpot", SDLA_OPTION_QUANTITY, "TIME", "the target for the time per output token, as 15ms", .unit = SDLA_SECONDS,
     .minimum = 1e-12},
    {"max-batch", SDLA_OPTION_COUNT, "N", "requests that one dp rank runs at once", "256", "--max-num-seqs",
     .minimum = 1, .maximum = 1 << 14},
    {"max-batch-tokens", SDLA_OPTION_COUNT, "N", "tokens of one step; longer prompts are cut in pieces", "8192",
     "--max-num-batched-tokens", .minimum = 1, .maximum = 1 << 20},
    {"memory-share", SDLA_OPTION_QUANTITY, "SHARE", "of a chip's memory, for weights, activations and cache", "0.9",
     "--gpu-memory-utilization", .minimum = 0.001, .maximum = 1},
    {"no-prefix-cache", SDLA_OPTION_SWITCH, .help = "compute every prompt in full"},
    {"offload", SDLA_OPTION_QUANTITY, "SIZE", "host memory for each chip's evicted and preempted caches", "0",
     .unit = SDLA_BYTES, .maximum = 0x1p50},
    {"router", SDLA_OPTION_CHOICE, "least-loaded|round-robin|prefix-aware", "how a request's replica is chosen",
     .fallback = "least-loaded"},
    {"speculative-tokens", SDLA_OPTION_COUNT, "N", "drafted tokens that each decode checks", "0", .maximum = 64},
    {"acceptance", SDLA_OPTION_QUANTITY, "P", "the chance that each is right, if those before it are", .maximum = 1},
    {"draft", SDLA_OPTION_TEXT, "MODEL", .help = "the model that drafts them (default: drafting is free)"},
    SDLA_PRICE_OPTION,
    {0},
};

static sdla_status read_speculation(sdla_invocation *invocation, sdla_service *service, sdla_error *error) {
  const char *draft = sdla_given(invocation, "draft")->text;
  if (service->drafted_tokens && !is_given(invocation, "acceptance"))
    return SDLA_REFUSE(error, "--speculative-tokens needs --acceptance P, as 0.7");
  if (!is_given(invocation, "speculative-tokens") && (draft || is_given(invocation, "acceptance")))
    return SDLA_REFUSE(error, "--%s needs --speculative-tokens N", draft ? "draft" : "acceptance");
  if (service->max_tokens <= service->drafted_tokens)
    return SDLA_REFUSE(error, "--max-batch-tokens must be more than --speculative-tokens");
  if (!draft || !service->drafted_tokens) return SDLA_OK;
  sdla_model *model;
  SDLA_TRY_IN(sdla_model_load(invocation->arena, draft, &invocation->progress, &model, error), error, "--draft");
  service->draft = model;
  return SDLA_OK;
}

/* Other tools take these targets in milliseconds. */
static void warn_of_bare_target(sdla_invocation *invocation, const char *name, double unlikely_s) {
  const sdla_option_value *target = sdla_given(invocation, name);
  if (target->real >= unlikely_s && !strchr(target->text, 's'))
    sdla_warn(invocation, "--%s %s is in seconds; for milliseconds, write %sms", name, target->text, target->text);
}

sdla_status sdla_service_as_given(sdla_invocation *invocation, sdla_given_service *out, sdla_error *error) {
  *out = (sdla_given_service){0};
  SDLA_TRY(sdla_given_model(invocation, &out->model, error));
  out->service = (sdla_service){.model = out->model,
                                .pool_count = 1,
                                .max_batch = count_of(invocation, "max-batch"),
                                .max_tokens = count_of(invocation, "max-batch-tokens"),
                                .memory_share = real_of(invocation, "memory-share"),
                                .offload_bytes = (int64_t)real_of(invocation, "offload"),
                                .prefix_cache = !count_of(invocation, "no-prefix-cache"),
                                .router = (sdla_replica_choice)count_of(invocation, "router"),
                                .drafted_tokens = count_of(invocation, "speculative-tokens"),
                                .acceptance = real_of(invocation, "acceptance"),
                                .ttft_target_s = is_given(invocation, "ttft") ? real_of(invocation, "ttft") : INFINITY,
                                .tpot_target_s = is_given(invocation, "tpot") ? real_of(invocation, "tpot") : INFINITY,
                                .percentile = 90};
  warn_of_bare_target(invocation, "ttft", 20);
  warn_of_bare_target(invocation, "tpot", 1);
  sdla_deployment *deployment = &out->service.pools[SDLA_MAIN_POOL].deployment;
  SDLA_TRY(sdla_given_deployment(invocation, out->model, deployment, error));
  SDLA_TRY(sdla_given_routing(invocation, out->model, &deployment->routing, error));
  SDLA_TRY(sdla_given_prices(invocation, &out->prices, error));
  sdla_warn_of_idle_casts(invocation, &deployment->formats);
  return read_speculation(invocation, &out->service, error);
}
