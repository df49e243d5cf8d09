// Puts the page together: the answer first, then its causes.

const TITLES = { "op gemm": "GEMM", validate: "Validation" };

function titleOf({ inputs }) {
  const subject = inputs.model ?? inputs.op ?? inputs.program ?? inputs.shapes;
  const name = typeof subject === "string" ? subject.replace(/\/+$/, "").split("/").pop() : TITLES[inputs.command] ?? capitalise(inputs.command.replace(/^op /, ""));
  const chips = inputs.chips > 1 ? `${inputs.chips} \u00d7 ` : "";
  return `${name}${inputs.phase ? ` ${inputs.phase}` : ""}${inputs.chip && !inputs.among ? ` on ${chips}${inputs.chip}` : ""}`;
}

function findingsCard(findings) {
  const place = ({ file, line, tile, engine }) => [`${file}:${line}`, tile !== null && `tile ${tile}`, engine].filter(Boolean).join(", ");
  return card("Findings", "The program is at fault", "It did not run to its end, so it has no cost.",
    findings.map(({ kind, message, locations }) => [html("p", { class: "warning" }, `${kind}: ${message}`), html("pre", {}, locations.map(place).join("\n"))]));
}

function sectionsOf({ profile, hardware, timeline, result }) {
  const sections = profile.map((section, number) => ({
    ...section,
    number,
    hardware: hardware[number],
    timeline: { ...timeline, calls: timeline.calls[number] ?? [] },
    chips: hardware[number].chips,
    // The part of the result that has the same time is the one that counts its tokens.
    steps: [result, result[section.name]].find((cost) => cost?.tokens_per_s && cost.time_s === section.time_s),
  }));
  return result.findings?.length ? [] : sections.filter((section) => section.time_s > 0);
}

function sectionCards(section, result) {
  return [
    answerCard(section, result),
    chipCard(section),
    result.sensitivity && sensitivityCard(result.sensitivity),
    rooflineCard(section),
    operatorsCard(section),
    timelineCard(section),
    sramCard(section),
    energyCard(section),
    assumptionsCard(section, result),
  ];
}

function render(data) {
  const { result } = data, sections = sectionsOf(data), links = html("div"), explained = html("div");
  const own = result.findings?.length ? [findingsCard(result.findings)] : data.views.map((view) => viewCard(view, result)).filter(Boolean);
  const summary = data.summary && html("section", {}, html("details", { open: own.length || sections.length ? null : "" },
    html("summary", {}, "As the terminal shows it"), html("pre", {}, data.summary)));
  const warnings = result.warnings.map((warning) => html("p", { class: "warning" }, capitalise(warning)));
  const choice = html("div", { class: "controls" }), main = html("main", {}, own, sections.length > 1 && choice, explained, summary);

  function explain(index) {
    const cards = sections.length ? sectionCards(sections[index], result) : [result.sensitivity && sensitivityCard(result.sensitivity)];
    explained.replaceChildren(...cards.filter(Boolean));
    main.querySelector("section")?.append(...warnings);
    links.replaceChildren(...[...main.querySelectorAll("[data-link]")].map((each) => {
      each.id = each.dataset.link.toLowerCase().replace(/\W+/g, "-");
      return html("a", { href: `#${each.id}` }, each.dataset.link);
    }));
  }

  const chips = distinct(sections.map((section) => section.chip));
  const label = (section, index) => [capitalise(section.name), chips.length > 1 && section.chip].filter(Boolean).join(" on ") || `${section.chip} ${index + 1}`;
  fill(choice, {}, [chooser("Phase", sections.map(label), explain)]);
  document.title = `${titleOf(result)} \u2013 sdla`;
  document.body.append(
    html("header", {}, html("div", { class: "brand" }, `sdla ${result.inputs.command}`), html("h1", {}, titleOf(result)), commandLine([...result.inputs.command.split(" "), ...data.words])),
    html("nav", {}, links),
    main,
    html("footer", {}, `Simulated by sdla ${result.sdla_version}.`),
    tooltip,
  );
}

render(JSON.parse(document.getElementById("data").textContent));
