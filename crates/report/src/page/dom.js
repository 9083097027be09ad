// Elements and numbers. Strings only ever become text nodes.

const island = (id) => JSON.parse(document.getElementById(id).textContent);
const report = island("report");
const data = island("data");
const metrics = new Map(data.metrics.map((it) => [it.name, it]));

/** Keys are anyone's names, `constructor` included. */
const lookUp = (object, ...keys) =>
  keys.reduce((it, key) => (it && Object.hasOwn(it, key) ? it[key] : undefined), object);

const isThere = (it) => it !== undefined && it !== null && it !== false;

/** These would turn the direction of the text that follows. */
const STEERING = /[\u202a-\u202e\u2066-\u2069]/g;

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity).filter(isThere)) {
    node.append(typeof child === "string" ? child.replace(STEERING, "\ufffd") : child);
  }
  return node;
}

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes).filter((it) => isThere(it[1]))) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

const html = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (...text) => html("p", { class: "note" }, text);
const scroller = (table) => html("div", { class: "scroller", tabindex: 0 }, table);

function table(head, rows, attributes = {}) {
  const cell = (tag) => (it) => (it instanceof HTMLTableCellElement ? it : html(tag, {}, it));
  const row = (it) => (Array.isArray(it) ? html("tr", {}, it.map(cell("td"))) : it);
  const header = html("thead", {}, html("tr", {}, head.map(cell("th"))));
  return scroller(html("table", attributes, header, html("tbody", {}, rows.map(row))));
}

/** True if the text has all words of the search. */
const matches = (text, search) =>
  search
    .toLowerCase()
    .split(/\s+/)
    .every((it) => text.toLowerCase().includes(it));

const grouped = (value) => Math.round(value).toLocaleString("en-US");
const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

function rounded(value) {
  if (value && (value < 1e-6 || value >= 1e9)) return value.toExponential(0);
  return value >= 999.5 || !value ? grouped(value) : value.toPrecision(3);
}

function amount(value) {
  if (value < 1e4) return rounded(value);
  return value < 1e6 ? `${rounded(value / 1e3)}k` : `${rounded(value / 1e6)}M`;
}

const UNITS = {
  share: { number: (it) => (100 * it).toFixed(1), sign: "%" },
  ratio: { number: rounded, sign: "×" },
  amount: { number: amount, sign: "" },
  correlation: { number: (it) => (Math.round(100 * it) / 100).toFixed(2), sign: "" },
};

const valueText = (value, unit) => UNITS[unit].number(value) + UNITS[unit].sign;

function intervalText({ low, high }, unit) {
  if (!isThere(low)) return "no interval";
  const { number } = UNITS[unit];
  return `${number(low)}${low < 0 ? " to " : "–"}${isThere(high) ? number(high) : "∞"}`;
}

const figureText = (figure, unit) =>
  `${valueText(figure.value, unit)} (${intervalText(figure, unit)})`;

function duration(nanoseconds) {
  const step = Math.min(3, Math.max(0, Math.floor(Math.log10(nanoseconds) / 3)));
  return `${rounded(nanoseconds / 1000 ** step)} ${["ns", "µs", "ms", "s"][step]}`;
}

function section(id, title, ...content) {
  return html("section", { id }, html("h2", {}, title), content);
}
