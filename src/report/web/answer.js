// The answer and its cause, the critical path, and the operators. A `section` is an entry of the result's profile, with
// its chip's `hardware`, its `timeline`, and the `steps` of the result that count its tokens.

const fieldOf = (section, key) => section.hardware.fields.find((field) => field.key === key);

function stretchName({ part, kind, field }) {
  if (part === "network" && kind === "latency") return field.includes("switch") ? "switch latency" : "fixed link latency";
  if (kind === "launch" && part === "control") return "kernel launches";
  if (kind === "overhead") return `the library's ${part.replace("_", " ")} overhead`;
  if (kind === "wait") return "waiting for other chips";
  return kind === "work" ? partName(part) : `${partName(part)} ${kind}`;
}

const stretchColour = ({ part, kind }) => (kind === "work" ? partColour(part) : paler(partColour(kind === "overhead" ? "control" : part), kind === "launch" ? 70 : 45));

function pathPieces(account) {
  return account.critical_path.map((stretch) => ({
    value: stretch.time_s,
    colour: stretchColour(stretch),
    tip: `${capitalise(stretchName(stretch))}\n${show(stretch.time_s, "s")}, ${percent(stretch.time_s / account.time_s)} of ${account.name || "the whole"}`,
  }));
}

function causeText(section, sensitivity) {
  const [first] = section.critical_path, field = fieldOf(section, first.field);
  const longest = section.operators.reduce((best, each) => (each.time_s > best.time_s ? each : best));
  const tried = sensitivity?.find((entry) => entry.key === first.field);
  const [side, better] = tried && tried.time_at_half_s < tried.time_at_double_s ? ["half", tried.time_at_half_s] : ["twice", tried?.time_at_double_s];
  return [
    field && ["That is set by ", html("code", {}, field.key), `, now ${field.setting} (${field.basis}). `],
    better && `With ${side} as much, the run is ${effectText(tried.time_s / better)}. `,
    section.operators.length > 1 && `The longest operator is ${longest.name}, with ${percent(longest.time_s / section.time_s)} of the time.`,
  ];
}

function answerCard(section, result) {
  const [first] = section.critical_path, steps = section.steps, time = section.time_s;
  const rate = steps?.tokens ? `, or ${plain(steps.tokens_per_s)} tokens a second` : "";
  const article = first.kind === "work" && first.part !== "dram" && first.part !== "control" ? "the " : "";
  const ofPeak = (share) => (share ? `${percent(share)} of peak` : "");
  const notable = section.critical_path.filter((stretch) => stretch.time_s >= 0.004 * time);
  return card("Answer", null, null,
    html("p", { class: "verdict" },
      `${section.name ? `${capitalise(section.name)} take${section.name.endsWith("steps") ? "" : "s"}` : "It takes"} ${show(time, "s")}${rate}. `,
      `${percent(first.time_s / time)} of that goes to ${article}${stretchName(first)}.`),
    html("p", { class: "cause" }, causeText(section, result.sensitivity)),
    figures([
      ["Time", show(time, "s", 4), `${plain(section.calls)} kernel call${section.calls === 1 ? "" : "s"}`],
      steps?.tokens && ["Tokens a second", plain(steps.tokens_per_s), `${plain(steps.tokens)} token${steps.tokens === 1 ? "" : "s"}`],
      section.flop > 0 && ["Compute", show(section.flop / time, "flop/s"), ofPeak(section.peak_fraction.compute)],
      ["DRAM", show(section.dram_bytes / time, "B/s"), ofPeak(section.peak_fraction.dram)],
      ["Energy", show(section.energy_j, "J"), steps?.tokens && `${show(section.energy_j / steps.tokens, "J")} a token`],
      ["Average power", show(section.power_w, "W"), section.power_limit_w && `limit ${show(section.power_limit_w, "W")}`],
    ]),
    html("h3", {}, "Critical path"),
    stack(pathPieces(section), time, "tall"),
    legend(notable.map((stretch) => [`${stretchName(stretch)} ${percent(stretch.time_s / time)}`, stretchColour(stretch)])));
}

function operatorsCard(section) {
  const time = section.time_s, longest = most(section.operators.map((each) => each.time_s));
  const column = (label, value, unit, cell) => ({ label, value, unit, cell });
  const pathCell = (each) => fill(stack(pathPieces(each), longest), { style: { "min-width": "120px" } }, []);
  return card("Operators", "Operators",
    "Each bar is an operator's stretch of the critical path, in the colours of the parts that it waits for. Select a heading to sort.",
    table("Operators", [
      column("Operator", (each) => each.name),
      column("Calls", (each) => each.calls),
      column("Time", (each) => each.time_s, "s"),
      column("Share", (each) => each.time_s / time, "share"),
      column("Critical path", (each) => each.critical_path[0] && stretchName(each.critical_path[0]), null, pathCell),
      column("Mostly", (each) => each.critical_path[0] && stretchName(each.critical_path[0])),
      column("Compute", (each) => each.flop / each.time_s || null, "flop/s"),
      column("DRAM", (each) => each.dram_bytes / each.time_s || null, "B/s"),
      column("Energy", (each) => each.energy_j, "J"),
    ], section.operators, { sortBy: 2, shown: 25 }));
}
