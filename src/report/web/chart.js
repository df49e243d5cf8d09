// Plots in SVG: axes, and points or lines on them.

const MOST_NAMES = 24;

function linearTicks(low, high, wanted, leastStep = 0) {
  const rough = Math.max((high - low) / wanted, leastStep), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.ceil(low / step - 1e-9), count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

function logTicks(low, high, wanted) {
  const decades = Math.log10(high / low), stride = Math.ceil(decades / wanted), ticks = [];
  if (decades < 0.8) return linearTicks(low, high, wanted);
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++)
    if (power % stride === 0) for (const factor of decades * 3 <= wanted ? [1, 2, 5] : [1]) ticks.push(factor * 10 ** power);
  return ticks.filter((tick) => tick >= low && tick <= high);
}

// An axis {label, unit, logarithmic} with room around these values. A linear one includes zero, and has whole ticks for whole values.
function axisFor(column, values) {
  const low = least(values), high = most(values);
  if (column.logarithmic) {
    const room = Math.max((high / low) ** 0.05, 1.15);
    return { ...column, low: low / room, high: high * room };
  }
  const room = (Math.max(high, 0) - Math.min(low, 0)) * 0.06 || 1;
  return { ...column, low: low < 0 ? low - room : 0, high: Math.max(high, 0) + room, leastStep: values.every(Number.isInteger) ? 1 : 0 };
}

function scaleOf(axis, from, to) {
  const warp = axis.logarithmic ? Math.log : (value) => value, low = warp(axis.low), high = warp(axis.high);
  return (value) => from + ((warp(value) - low) / (high - low)) * (to - from);
}

const ticksOf = (axis, wanted) => (axis.logarithmic ? logTicks : linearTicks)(axis.low, axis.high, Math.max(wanted, 2), axis.leastStep);
const tickText = (value, unit) => (unit?.endsWith("share") || Object.hasOwn(PREFIXED, unit) || unit === "USD" ? show(value, unit).replace(".0%", "%") : plain(value));

// draw(x, y, frame) gives the marks, from the two scales and the edges of the area between the axes.
function plot(name, across, up, draw, { square = false } = {}) {
  const holder = html("div", { class: square ? "plot square" : "plot" });
  return onWidth(holder, (width) => {
    const height = clamp(width * (square ? 0.8 : 0.4), 300, 520), upTicks = ticksOf(up, height / 55);
    const left = 14 + 6.3 * most(upTicks.map((tick) => tickText(tick, up.unit).length).concat(2));
    const frame = { left, right: width - 14, top: 26, bottom: height - 42 };
    const x = scaleOf(across, frame.left, frame.right), y = scaleOf(up, frame.bottom, frame.top);
    const columns = ticksOf(across, (width - left) / 80).map((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: frame.top, y2: frame.bottom }),
      svg("text", { x: x(tick), y: frame.bottom + 16, "text-anchor": x(tick) > width - 30 ? "end" : "middle" }, tickText(tick, across.unit)),
    ]);
    const rows = upTicks.map((tick) => [
      svg("line", { class: tick === 0 ? "zero" : "grid", x1: frame.left, x2: frame.right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: frame.left - 7, y: y(tick) + 4, "text-anchor": "end" }, tickText(tick, up.unit)),
    ]);
    holder.replaceChildren(
      svg("svg", { width, height, role: "img", "aria-label": name }, columns, rows,
        svg("text", { x: 0, y: 12 }, up.label),
        svg("text", { x: (frame.left + frame.right) / 2, y: height - 5, "text-anchor": "middle" }, across.label),
        draw(x, y, frame)),
    );
  });
}

function curve(points, colour) {
  return svg("polyline", { class: "curve", points: points.map((point) => point.join(",")).join(" "), style: { stroke: colour } });
}

// Names each point beside, under or over it, wherever that covers no other point or name.
function pointNames(points, x, y, frame) {
  const taken = points.map((point) => ({ from: x(point.x) - 6, to: x(point.x) + 6, y: y(point.y) }));
  const isFree = (box) => box.from > frame.left && box.to < frame.right && !taken.some((each) => each.from < box.to && box.from < each.to && Math.abs(each.y - box.y) < 12);
  return points.filter((point) => point.name).map((point) => {
    const width = 6.2 * point.name.length, [across, down] = [x(point.x), y(point.y)];
    const places = [[across + 9, down], [across - 9 - width, down], [across + 4 - width, down + 15], [across + 4 - width, down - 15]];
    const box = places.map(([from, level]) => ({ from, to: from + width, y: level })).find(isFree);
    if (box) taken.push(box);
    const right = box?.from > across;
    return box && svg("text", { class: "label", x: right ? box.from : box.to, y: box.y + 4, "text-anchor": right ? "start" : "end" }, point.name);
  });
}

// Each point is {x, y, series, name, tip}. Those that an axis cannot hold are left out.
function scatter(name, across, up, given, { joined, diagonal, guide }) {
  const fits = (value, axis) => Number.isFinite(value) && (value > 0 || !axis.logarithmic);
  const points = given.filter((point) => fits(point.x, across) && fits(point.y, up));
  if (!points.length) return null;
  const xs = points.map((point) => point.x), ys = points.map((point) => point.y);
  const series = distinct(points.map((point) => point.series)), crowded = points.length > 200;
  const acrossAxis = axisFor(across, diagonal ? xs.concat(ys) : xs), upAxis = axisFor(up, diagonal ? xs.concat(ys) : ys.concat(guide || []));
  const draw = (x, y, frame) => [
    diagonal && svg("line", { class: "guide", x1: frame.left, y1: frame.bottom, x2: frame.right, y2: frame.top }),
    guide > 0 && svg("line", { class: "guide", x1: frame.left, y1: y(guide), x2: frame.right, y2: y(guide) }),
    points.length <= MOST_NAMES && !joined && pointNames(points, x, y, frame),
    series.map((each, index) => {
      const own = points.filter((point) => point.series === each).sort((a, b) => a.x - b.x), colour = seriesColour(index);
      const style = { fill: colour, opacity: crowded ? (joined ? 0 : 0.6) : 1, "stroke-width": crowded ? 0 : 1 };
      return [
        joined && curve(own.map((point) => [x(point.x), y(point.y)]), colour),
        own.map((point) => svg("circle", { cx: x(point.x), cy: y(point.y), r: crowded ? 2.5 : joined ? 3.5 : 5, tip: point.tip, style })),
      ];
    }),
  ];
  return [
    plot(name, acrossAxis, upAxis, draw, { square: diagonal }),
    series.length > 1 && legend(series.map((each, index) => [each, seriesColour(index)])),
  ];
}
