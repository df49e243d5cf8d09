// A command's own views, as src/report/page.h declares them.

const MOST_BARS = 60;

function viewColumn({ path, label, unit, logarithmic }) {
  return { label, logarithmic, value: (row) => at(row, path), unit: unit?.startsWith("@") ? (row) => at(row, unit.slice(1)) : unit };
}

const cellText = (column, row) => show(column.value(row), unitOf(column, row), 4);

function barsView(view, [name, ...values], given) {
  const rows = given.filter((row) => values.some((column) => typeof column.value(row) === "number"));
  const series = view.series && distinct(rows.map((row) => show(at(row, view.series))));
  const labels = series ?? values.map((column) => column.label);
  const total = (row) => sum(values.map((column) => Math.abs(column.value(row) ?? 0))), longest = most(rows.map(total));
  const pieces = (row) =>
    values.map((column, index) => ({
      value: Math.abs(column.value(row) ?? 0),
      colour: seriesColour(series ? series.indexOf(show(at(row, view.series))) : index),
      tip: `${cellText(name, row)}\n${column.label}: ${cellText(column, row)}`,
    }));
  const text = (row) => (values.length === 1 ? cellText(values[0], row) : show(total(row), unitOf(values[0], row)));
  if (!values.length) return null;
  return [
    bars(rows.slice(0, MOST_BARS).map((row) => [cellText(name, row), stack(pieces(row), longest || 1), text(row)])),
    labels.length > 1 && legend(labels.map((label, index) => [label, seriesColour(index)])),
    rows.length > MOST_BARS && note(`The first ${MOST_BARS} of ${plain(rows.length)}.`),
  ];
}

function pointsView(view, [across, ...ups], rows) {
  if (!ups.length) return null;
  const pointOf = (row) => (up) => {
    const series = [view.series && show(at(row, view.series)), ups.length > 1 && up.label].filter(Boolean).join(", ");
    const lines = [view.name && show(at(row, view.name)), series, ...[across, up].map((each) => `${each.label}: ${cellText(each, row)}`)];
    return { x: across.value(row), y: up.value(row), series, name: view.name && show(at(row, view.name)), tip: lines.filter(Boolean).join("\n") };
  };
  const axis = (column, label) => {
    const unit = typeof column.unit === "string" ? column.unit : null, ticksTell = !unit || tickText(1, unit) !== "1";
    return { label: ticksTell || label.includes(unit) ? label : `${label} (${unit})`.trim(), unit, logarithmic: column.logarithmic };
  };
  const points = rows.flatMap((row) => ups.map(pointOf(row)));
  return scatter(view.title, axis(across, across.label), axis(ups[0], ups.length > 1 ? "" : ups[0].label), points, {
    joined: view.kind === "lines",
    diagonal: view.diagonal,
    guide: view.guide,
  });
}

function verdictView(view, [verdict, cause, command], [row]) {
  return [
    html("p", { class: "verdict" }, verdict.value(row)),
    cause?.value(row) && html("p", { class: "cause" }, cause.value(row)),
    command && [html("h3", {}, command.label), commandLine(command.value(row))],
  ];
}

const VIEW_KINDS = {
  verdict: verdictView,
  figures: (view, columns, [row]) => figures(columns.map((column) => [column.label, cellText(column, row)])),
  table: (view, columns, rows) => table(view.title, columns, rows),
  bars: barsView,
  points: pointsView,
  lines: pointsView,
  map: mapView,
};

function viewCard(view, result) {
  const rows = [at(result, view.rows) ?? []].flat();
  const has = (column) => rows.some((row) => (column.value(row) ?? null) !== null);
  const all = view.columns.map(viewColumn), columns = all.filter(has);
  const needsFirst = view.kind !== "figures" && view.kind !== "table";
  const content = columns.length && (!needsFirst || columns[0] === all[0]) && VIEW_KINDS[view.kind](view, columns, rows);
  return content && card(view.title, view.kind !== "verdict" && view.title, view.note, content);
}
