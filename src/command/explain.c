#include "command/explain.h"

#include "command/profiler.h"
#include "command/results.h"
#include "machine/fields.h"
#include "report/profile.h"
#include "report/timeline.h"
#include "report/trace.h"

#include <math.h>
#include <string.h>

#define REPORT_OPTION                                                                                                  \
  {                                                                                                                    \
    "report", SDLA_OPTION_TEXT, "FILE.html", "write a report that any browser opens", .host_only = true,               \
                                                                                      .writes = true                   \
  }

const sdla_option sdla_report_options[] = {REPORT_OPTION, {0}};

const sdla_option sdla_explain_options[] = {
    REPORT_OPTION,
    {"profile", SDLA_OPTION_SWITCH, .help = "add the critical path, and where each part's time went",
     .host_only = true},
    {"sensitivity", SDLA_OPTION_SWITCH, .help = "simulate again with each binding or guessed field halved and doubled",
     .host_only = true},
    {"trace", SDLA_OPTION_TEXT, "FILE.json[.gz]", "write the timeline, for Perfetto", .host_only = true,
     .writes = true},
    {"trace-from", SDLA_OPTION_QUANTITY, "TIME", "trace from this simulated time on, as 20us", .host_only = true,
     .unit = SDLA_SECONDS},
    {"trace-to", SDLA_OPTION_QUANTITY, "TIME", "trace up to this time", .host_only = true, .unit = SDLA_SECONDS},
    {"trace-chips", SDLA_OPTION_COUNTS, "0,1", "trace only these chips", .host_only = true},
    {"trace-tiles", SDLA_OPTION_COUNTS, "0,1", "trace only these tiles, counted over their chip", .host_only = true},
    {0},
};

enum { REPORT_FORMAT_VERSION = 1 };

static bool lists(const sdla_invocation *invocation, const sdla_option *group) {
  for (int i = 0; i < SDLA_MAX_OPTION_GROUPS; i++)
    if (invocation->command->options[i] == group) return true;
  return false;
}

static const char *report_path(const sdla_invocation *invocation) {
  bool offered = lists(invocation, sdla_explain_options) || lists(invocation, sdla_report_options);
  return offered ? sdla_given(invocation, "report")->text : NULL;
}

static const char *trace_path(const sdla_invocation *invocation) {
  return lists(invocation, sdla_explain_options) ? sdla_given(invocation, "trace")->text : NULL;
}

static bool is_on(const sdla_invocation *invocation, const char *name) {
  return lists(invocation, sdla_explain_options) && sdla_given(invocation, name)->integer;
}

bool sdla_is_to_explain(const sdla_invocation *invocation) {
  return report_path(invocation) || trace_path(invocation) || is_on(invocation, "profile") ||
         is_on(invocation, "sensitivity");
}

sdla_tree sdla_report_rows(sdla_invocation *invocation, const char *name) {
  if (!invocation->report_rows.json) invocation->report_rows = sdla_tree_create(invocation->arena);
  return sdla_tree_list(invocation->report_rows, name);
}

/* Before the run. */

static sdla_trace_choice choice_of(const sdla_invocation *invocation, const char *name) {
  const sdla_option_value *value = sdla_given(invocation, name);
  return (sdla_trace_choice){value->counts.items, value->counts.count};
}

static sdla_status open_trace(sdla_invocation *invocation, sdla_trace **out, sdla_error *error) {
  const char *path = trace_path(invocation);
  SDLA_EACH (value, invocation->values)
    if (!path && value->given && strncmp(value->option->name, "trace-", strlen("trace-")) == 0)
      return SDLA_REFUSE(error, "--%s chooses part of a trace; add --trace FILE.json", value->option->name);
  if (!path) return SDLA_OK;
  /* People call a file of requests a trace too. */
  static const char *const tables[] = {".csv", ".tsv", ".jsonl"};
  for (int i = 0; i < SDLA_COUNT(tables); i++)
    if (strrchr(path, '.') && strcasecmp(strrchr(path, '.'), tables[i]) == 0 && sdla_path_exists(path))
      return SDLA_REFUSE(
          error, "--trace writes a timeline, and would replace %s; to replay its requests, give it to --requests",
          path);
  const sdla_option_value *to = sdla_given(invocation, "trace-to");
  sdla_trace_options options = {path, sdla_given(invocation, "trace-from")->real, to->given ? to->real : INFINITY,
                                choice_of(invocation, "trace-chips"), choice_of(invocation, "trace-tiles")};
  if (options.to_s <= options.from_s) return SDLA_REFUSE(error, "--trace-to must be later than --trace-from");
  SDLA_TRY_IN(sdla_trace_open(invocation->arena, options, out, error), error, "--trace");
  return SDLA_OK;
}

/* After it. */

static void put_explained(sdla_tree entry, const char *name, const sdla_chip *chip, const sdla_account *account) {
  sdla_tree_text(entry, "name", name);
  sdla_tree_integer(entry, "calls", account->cost.calls);
  sdla_put_cost_keys(entry, chip, &account->cost);
  sdla_put_account(entry, chip, account);
}

static void put_profile(sdla_tree list, const sdla_recorder *recorder) {
  SDLA_EACH (section, recorder->sections) {
    sdla_tree entry = sdla_tree_object(list, NULL);
    sdla_tree_text(entry, "chip", section->chip->name);
    put_explained(entry, section->name, section->chip, &section->total);
    sdla_tree operators = sdla_tree_list(entry, "operators");
    SDLA_EACH (each, section->operators)
      put_explained(sdla_tree_object(operators, NULL), each->label, section->chip, &each->account);
  }
}

/* What the page needs to know of a section's chip. Fields for formats that the section never used are left out. */
static void put_hardware(sdla_tree entry, const sdla_section *section) {
  const sdla_chip *chip = section->chip;
  sdla_tree_text(entry, "description", *chip->description ? chip->description : chip->name);
  const sdla_cost *cost = &section->total.cost;
  sdla_tree_real(entry, "chips", cost->time_ps ? cost->chip_ps / (double)cost->time_ps : 1);
  sdla_tree peaks = sdla_tree_object(entry, "peak_flop_per_s"), fields = sdla_tree_list(entry, "fields");
  for (sdla_format format = 0; format < SDLA_FORMAT_COUNT; format++)
    if (section->total.cost.multiply_adds[format] > 0)
      sdla_tree_real(peaks, sdla_formats[format].name, sdla_chip_peak_flop_per_s(chip, format));
  SDLA_EACH (field, chip->fields->list) {
    sdla_format format;
    if (sdla_field_format(field, &format) && section->total.cost.multiply_adds[format] == 0) continue;
    sdla_tree each = sdla_tree_object(fields, NULL);
    sdla_tree_text(each, "key", field->key);
    sdla_tree_real(each, "value", field->value);
    sdla_tree_text(each, "setting", sdla_field_spell(entry.arena, field));
    sdla_tree_text(each, "basis", sdla_basis_names[field->basis]);
    sdla_tree_text(each, "note", field->note);
    sdla_tree_text(each, "meaning", field->info->meaning);
  }
}

sdla_status sdla_write_report(sdla_invocation *invocation, sdla_tree page, sdla_output *file, sdla_error *error) {
  const sdla_recorder *recorder = invocation->recorder;
  sdla_tree_integer(page, "format_version", REPORT_FORMAT_VERSION);
  sdla_tree result = sdla_tree_object(page, "result");
  if (json_object_update(result.json, invocation->result.json) ||
      (invocation->report_rows.json && json_object_update(result.json, invocation->report_rows.json)))
    sdla_arena_exhausted(page.arena);
  json_object_del(result.json, "profile");
  sdla_word_list words = {0};
  SDLA_EACH (value, invocation->values) sdla_value_words(page.arena, value, &words);
  sdla_put_words(sdla_tree_list(page, "words"), words);
  sdla_put_views(sdla_tree_list(page, "views"), invocation->command->views);
  sdla_text summary = {.arena = page.arena};
  if (!sdla_tree_at(result.json, "findings.0")) invocation->command->summarise(&summary, invocation->result.json);
  sdla_tree_text(page, "summary", sdla_text_string(&summary));
  sdla_tree profile = sdla_tree_list(page, "profile"), hardware = sdla_tree_list(page, "hardware");
  if (recorder) {
    put_profile(profile, recorder);
    SDLA_EACH (section, recorder->sections) put_hardware(sdla_tree_object(hardware, NULL), section);
  }
  return sdla_page_write(page.arena, page.json, file, error);
}

static sdla_status add_to_result(sdla_invocation *invocation, sdla_error *error) {
  if (sdla_tree_at(invocation->result.json, "findings.0")) return SDLA_OK;
  if (invocation->recorder->overflowed && (is_on(invocation, "profile") || report_path(invocation)))
    sdla_warn(invocation, "the profile leaves some of the work out: it holds %d phases or chips at most",
              SDLA_MAX_SECTIONS);
  if (is_on(invocation, "profile")) put_profile(sdla_tree_list(invocation->result, "profile"), invocation->recorder);
  return is_on(invocation, "sensitivity") ? sdla_put_sensitivity(invocation, error) : SDLA_OK;
}

static void start_recorder(sdla_invocation *invocation, sdla_trace *trace, sdla_tree page) {
  sdla_arena *arena = invocation->arena;
  sdla_recorder *recorder = invocation->recorder = SDLA_NEW(arena, sdla_recorder, 1);
  recorder->arena = arena;
  if (trace) *SDLA_PUSH(arena, recorder->listeners) = sdla_trace_listener(trace);
  if (page.json) *SDLA_PUSH(arena, recorder->listeners) = sdla_timeline_listener(sdla_tree_object(page, "timeline"));
  if (invocation->profiler) *SDLA_PUSH(arena, recorder->listeners) = sdla_profiler_listener(invocation->profiler);
}

sdla_status sdla_run_explained(sdla_invocation *invocation, sdla_error *error) {
  sdla_output *report = NULL;
  sdla_trace *trace = NULL;
  sdla_tree page = {0};
  if (report_path(invocation)) {
    SDLA_TRY_IN(sdla_output_open(invocation->arena, report_path(invocation), &report, error), error, "--report");
    page = sdla_tree_create(invocation->arena);
  }
  SDLA_TRY(open_trace(invocation, &trace, error));
  bool records = invocation->profiler || sdla_is_to_explain(invocation);
  if (records && lists(invocation, sdla_explain_options)) start_recorder(invocation, trace, page);

  SDLA_TRY(invocation->command->run(invocation, error));
  if (invocation->silent) return SDLA_OK;

  if (trace && sdla_trace_caveat(trace)) sdla_warn(invocation, "%s", sdla_trace_caveat(trace));
  if (records && lists(invocation, sdla_explain_options)) SDLA_TRY(add_to_result(invocation, error));
  if (trace) SDLA_TRY(sdla_trace_commit(trace, error));
  return report ? sdla_write_report(invocation, page, report, error) : SDLA_OK;
}

void sdla_summary_explanation(sdla_text *text, const sdla_invocation *invocation) {
  const char *report = report_path(invocation), *trace = trace_path(invocation);
  sdla_summary_profile(text, invocation->result.json);
  sdla_summary_sensitivity(text, invocation->result.json);
  if (report || trace) sdla_text_print(text, "\n");
  if (report) sdla_text_print(text, "wrote %s; open it in a browser\n", report);
  if (trace) sdla_text_print(text, "wrote %s; open it in Perfetto\n", trace);
}
