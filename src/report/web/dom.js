// Building the page. Text only ever enters it as text nodes and attribute values, never as markup.

function fill(node, properties, children) {
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (key === "style") for (const [name, setting] of Object.entries(value)) node.style.setProperty(name, setting);
    else if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else node.setAttribute(key === "tip" ? "data-tip" : key, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, properties = {}, ...children) => fill(document.createElement(tag), properties, children);
const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

const note = (...text) => html("p", { class: "note" }, text);
const button = (label, onclick, properties = {}) => html("button", { type: "button", onclick, ...properties }, label);
const badge = (basis) => html("span", { class: `badge ${basis}` }, basis);
const swatch = (colour) => html("i", { class: "swatch", style: { background: colour } });

// A line breaks between words where it can, and not after a flag's dashes.
function commandLine(words) {
  const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return html("code", { class: "command" }, "sdla", words.map((word) => [" ", html("span", {}, quote(word))]));
}

// `link` names it in the navigation.
function card(link, title, explanation, ...children) {
  return html("section", { "data-link": link }, title && html("h2", {}, title), title && note(explanation), children);
}

function legend(entries) {
  return html("div", { class: "legend" }, entries.map(([label, colour]) => html("span", {}, swatch(colour), label)));
}

// Each is [label, value, remark].
function figures(entries) {
  const figure = ([label, value, remark]) => html("div", { class: "figure" }, label, html("b", {}, value), remark);
  return html("div", { class: "figures" }, entries.filter(Boolean).map(figure));
}

// A bar of {value, colour, tip} pieces, which is full at `whole`.
function stack(pieces, whole, classes = "") {
  const piece = ({ value, colour, tip }) => html("i", { tip, style: { width: `${(100 * value) / whole}%`, background: colour } });
  return html("div", { class: `stack ${classes}` }, pieces.filter(({ value }) => value > 0).map(piece));
}

// Each is [name, bar, text].
function bars(rows) {
  return html("div", { class: "bars" }, rows.map(([name, bar, text]) => [html("div", {}, name), bar, html("div", {}, text)]));
}

// Calls back with the index of the label that is chosen, and at once with the first.
function chooser(name, labels, choose) {
  choose(0);
  if (labels.length > 6) {
    const onchange = (event) => choose(event.target.selectedIndex);
    return html("select", { "aria-label": name, onchange }, labels.map((label) => html("option", {}, label)));
  }
  const press = (index) => () => {
    buttons.forEach((each, place) => each.setAttribute("aria-pressed", place === index));
    choose(index);
  };
  const buttons = labels.map((label, index) => button(label, press(index), { "aria-pressed": index === 0 }));
  return buttons;
}

// Calls draw(width) once the node is laid out, and whenever its width changes.
function onWidth(node, draw) {
  let drawn = 0;
  new ResizeObserver(() => {
    const width = node.clientWidth;
    if (width && width !== drawn) requestAnimationFrame(() => draw(width));
    drawn = width;
  }).observe(node);
  return node;
}

const tooltip = html("div", { class: "tip", role: "tooltip", hidden: "" });

function showTip(event, text) {
  tooltip.hidden = !text;
  if (!text) return;
  tooltip.textContent = text;
  tooltip.style.left = "0";
  const below = event.clientY + 16 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(event.clientX + 12, 4, document.documentElement.clientWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${below ? event.clientY + 16 : event.clientY - 8 - tooltip.offsetHeight}px`;
}

for (const type of ["pointermove", "pointerdown"])
  addEventListener(type, (event) => showTip(event, event.target.closest?.("[data-tip]")?.dataset.tip));
addEventListener("scroll", () => (tooltip.hidden = true));
