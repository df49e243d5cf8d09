/* `validate`: how far the simulator is from published figures, or from tables of measurements. */
#include "command/validate.h"

#include "command/groups.h"

static bool is_given(const sdla_invocation *invocation, const char *name) {
  return sdla_given(invocation, name)->given;
}

static sdla_status validate(sdla_invocation *invocation, sdla_error *error) {
  static const char *const for_measurements[] = {"fit", "set", "dtype", "weights", "activations", "kv", "exact"};
  static const char *const for_a_fit[] = {"free", "output"};
  for (int i = 0; i < SDLA_COUNT(for_a_fit); i++)
    if (is_given(invocation, for_a_fit[i]) && !sdla_given(invocation, "fit")->integer)
      return SDLA_REFUSE(error, "--%s needs --fit", for_a_fit[i]);
  if (is_given(invocation, "measurements")) {
    if (is_given(invocation, "claims")) return SDLA_REFUSE(error, "give --claims or --measurements, and not both");
    return sdla_validate_measurements(invocation, error);
  }
  for (int i = 0; i < SDLA_COUNT(for_measurements); i++)
    if (is_given(invocation, for_measurements[i]))
      return SDLA_REFUSE(error, "--%s needs --measurements FILE.csv: a published figure has its own settings",
                         for_measurements[i]);
  sdla_warn_unused(invocation, "accumulate keep sparsity rounding overflow scale-rule network",
                   "on a published figure, which has its own settings");
  return sdla_validate_claims(invocation, error);
}

static void summarise(sdla_text *text, const json_t *result) {
  if (sdla_tree_at(result, "claims"))
    sdla_summarise_claims(text, result);
  else
    sdla_summarise_measurements(text, result);
}

static const sdla_option validate_options[] = {
    {"measurements", SDLA_OPTION_TEXTS, "FILE.csv", .help = "shapes as `op --shapes` takes them, with latency_us"},
    {"fit", SDLA_OPTION_SWITCH, .help = "fit the chip on half of the rows, and report the errors of the rest"},
    {"free", SDLA_OPTION_TEXTS, "KEY", .help = "a field to fit (default: those marked fitted)"},
    {"output", SDLA_OPTION_TEXT, "FILE.yaml", "write the fitted chip", .alias = "-o"},
    {"claims", SDLA_OPTION_TEXT, "FILE.yaml", .help = "published figures to rerun, in place of the built-in ones"},
    {0},
};

/* clang-format off */
static const sdla_report_view views[] = {
  {SDLA_VIEW_FIGURES, "Error against the measurements", "",
   {{"mean_error", "Mean", "share"}, {"median_error", "Median", "share"}, {"p90_error", "90th percentile", "share"},
    {"bias", "Bias", "+share"}, {"roofline.mean_error", "A fitted roofline's mean", "share"}, {"rows", "Rows"}},
   .note = "With --fit, these are of the rows that the fit did not see."},
  {SDLA_VIEW_POINTS, "Simulated against measured", "results",
   {{"measured_s", "Measured", "s", true}, {"simulated_s", "Simulated", "s", true}},
   .note = "On the dashed line they agree. Colours say what bounds each row.", "bound", "place", .diagonal = true},
  {SDLA_VIEW_POINTS, "Error by size", "results", {{"measured_s", "Measured", "s", true}, {"error", "Error", "+share"}},
   .note = "Above zero, the simulator is slower than the chip.", "bound", "place"},
  {SDLA_VIEW_TABLE, "Fitted fields", "fit.fields", {{"key", "Field"}, {"before", "Before"}, {"after", "After"}}},
  {SDLA_VIEW_TABLE, "Rows", "results",
   {{"place", "Row"}, {"measured_s", "Measured", "s"}, {"simulated_s", "Simulated", "s"}, {"error", "Error", "+share"},
    {"roofline_s", "Roofline", "s"}, {"bound", "Bound by"}, {"fitted_on", "Fitted on"}}},
  {SDLA_VIEW_BARS, "Distance from the published figures", "claims", {{"name", "Figure"}, {"error", "Error", "+share"}},
   .note = "Simulated over published, less one. Unresolved figures are left out.", .series = "role"},
  {SDLA_VIEW_TABLE, "Published figures", "claims",
   {{"chip", "Chip"}, {"name", "Figure"}, {"published", "Published", "@unit"}, {"at_least", "Or more"},
    {"simulated", "Simulated", "@unit"}, {"error", "Error", "+share"}, {"role", "Role"}, {"note", "Note"}}},
  {0},
};
/* clang-format on */

const sdla_command sdla_validate_command = {
    .name = "validate",
    .summary = "hold the simulator to published figures, or to your measurements",
    .details = "Without --measurements it reruns the published figures of every built-in chip, or of --chip.",
    .options = {validate_options, sdla_chip_options, sdla_format_options, sdla_simulation_options, sdla_report_options},
    .examples = {"validate", "validate --chip h100 --measurements gemm.csv",
                 "validate --chip h100 --measurements gemm.csv --measurements decode.csv --fit -o mine.yaml"},
    .run = validate,
    .summarise = summarise,
    .views = views,
};
