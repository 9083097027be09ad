// Axes, marks and line charts. Shape and dashes tell set-ups apart where colour cannot.

const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.7-3.7h7.4v7.4h-7.4z",
  "M0-5L4.8 3.8H-4.8z",
  "M0-5.2L5.2 0L0 5.2L-5.2 0z",
  "M0 5L4.8-3.8H-4.8z",
  "M-1.6-5h3.2v3.4H5v3.2H1.6V5h-3.2V1.6H-5v-3.2h3.4z",
  "M-5 0L3.8-4.8v9.6z",
];
/** Each goes with one colour of the style sheet. */
const DASHES = ["none", "7 3", "2 3", "9 3 2 3", "13 4", "4 2 4 7"];
const LETTER_WIDTH = 6.6;

function look(setup) {
  const index = data.setups.indexOf(setup);
  const stroke = index % DASHES.length;
  return {
    class: `series colour-${stroke}`,
    shape: SHAPES[index % SHAPES.length],
    dashes: DASHES[stroke],
  };
}

const tip = (text) => svg("title", {}, text);
const line = (x1, y1, x2, y2, attributes) => svg("line", { x1, y1, x2, y2, ...attributes });
const label = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);
const marker = (shape, x, y, ...children) =>
  svg("path", { class: "marker", d: shape, transform: `translate(${x} ${y})` }, children);

function picture(width, height, description, ...children) {
  const viewBox = `0 0 ${width} ${height}`;
  return svg("svg", { width, height, viewBox, role: "img", "aria-label": description }, children);
}

function swatch(setup) {
  const { class: kind, shape, dashes } = look(setup);
  const stroke = line(0, 7, 34, 7, { "stroke-dasharray": dashes });
  const attributes = { class: kind, width: 34, height: 14, "aria-hidden": "true" };
  return svg("svg", attributes, stroke, marker(shape, 17, 7));
}

const legend = (setups) =>
  html(
    "ul",
    { class: "legend" },
    setups.map((it) => html("li", {}, swatch(it), it)),
  );

/** Maps the range of `values` to the pixels `from` and `to`. Ticks keep `gap` pixels apart. */
function scale(values, [from, to], { isLog = false, margin = 0, gap = 48 } = {}) {
  const [forth, back] = isLog ? [Math.log10, (it) => 10 ** it] : [Number, Number];
  const known = values.filter(isThere).map(forth).filter(Number.isFinite);
  let [low, high] = [
    known.reduce((a, b) => Math.min(a, b)),
    known.reduce((a, b) => Math.max(a, b)),
  ];
  const room = high > low ? (high - low) * margin : 0.1;
  [low, high] = [low - room, high + room];
  const at = (value) =>
    from + (to - from) * Math.min(1, Math.max(0, (forth(value) - low) / (high - low)));
  const most = Math.max(2, Math.abs(to - from) / gap);
  at.ticks = (isLog && high - low > 0.7 ? logTicks : evenTicks)(back(low), back(high), most);
  // Even steps crowd at the high end of a logarithmic axis.
  const isApart = (kept, tick) =>
    tick === 1 || [1, ...kept].every((it) => Math.abs(at(it) - at(tick)) > 0.7 * gap);
  if (isLog && low <= 0 && high >= 0)
    at.ticks = at.ticks.reduce((kept, it) => (isApart(kept, it) ? [...kept, it] : kept), []);
  return at;
}

function evenTicks(low, high, most) {
  const least = (high - low) / most;
  const step = [1, 2, 5, 10]
    .map((it) => it * 10 ** Math.floor(Math.log10(least)))
    .find((it) => it >= least);
  const [first, last] = [Math.ceil(low / step - 1e-9), Math.floor(high / step + 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, it) => +((first + it) * step).toPrecision(6));
}

function logTicks(low, high, most) {
  const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
  const stride = Math.ceil(Math.log10(high / low) / most);
  const powers = Array.from({ length: last - first + 1 }, (_, it) => first + it);
  const digits = 3 * Math.log10(high / low) <= most ? [1, 2, 5] : [1];
  return powers
    .filter((it) => it % stride === 0)
    .flatMap((power) => digits.map((it) => +`${it}e${power}`))
    .filter((it) => it >= low * 0.999 && it <= high * 1.001);
}

function tickText(value, unit) {
  if (unit === "share") return `${+(100 * value).toPrecision(4)}%`;
  return (
    value
      .toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 4 })
      .replace("K", "k") + UNITS[unit].sign
  );
}

/** The box of a chart, within its `width` and `height`. */
const frame = (width, height) => ({ across: [52, width - 20], up: [height - 42, 26] });

function axes({ across, up }, x, y, titles, units) {
  const upright = (it) => [
    line(x(it), up[0], x(it), up[1]),
    label(x(it), up[0] + 16, tickText(it, units[0])),
  ];
  const level = (it) => [
    line(across[0], y(it), across[1], y(it)),
    label(across[0] - 8, y(it) + 4, tickText(it, units[1]), "end"),
  ];
  const names = [
    label((across[0] + across[1]) / 2, up[0] + 36, titles[0]),
    label(4, 12, titles[1], "start"),
  ];
  return svg("g", { class: "axes" }, x.ticks.map(upright), y.ticks.map(level), names);
}

/** Shares with their bands. Each of `lines` has a `setup` and `points` of `at`, a figure and `text`. */
function shareChart(width, lines, { name, titles, isLog = false, isStepped = false }) {
  const height = 340;
  const box = frame(width, height);
  const points = lines.flatMap((it) => it.points);
  const x = scale(
    points.map((it) => it.at),
    box.across,
    { isLog },
  );
  if (isStepped) x.ticks = x.ticks.filter(Number.isInteger);
  const top = Math.min(
    1,
    Math.ceil(10 * Math.max(0.1, ...points.map((it) => it.high ?? it.value))) / 10,
  );
  const y = scale([0, top], box.up);
  const corners = (points, key) =>
    points.flatMap((it, index) => {
      const places = isStepped && points[index + 1] ? [it.at, points[index + 1].at] : [it.at];
      return places.map((place) => `${x(place)},${y(it[key] ?? it.value)}`);
    });
  const draw = ({ setup, points }) => {
    const { class: kind, shape, dashes } = look(setup);
    const band = [...corners(points, "high"), ...corners(points, "low").reverse()];
    const about = (it) =>
      `${setup}, ${it.text}: ${figureText(it, "share")} of ${count(it.tasks, "task")}`;
    return svg(
      "g",
      { class: kind },
      svg("polygon", { class: "band", points: band.join(" ") }),
      svg("polyline", { points: corners(points, "value").join(" "), "stroke-dasharray": dashes }),
      points.map((it) => marker(shape, x(it.at), y(it.value), tip(about(it)))),
    );
  };
  const grid = axes(box, x, y, titles, [isLog ? "ratio" : "amount", "share"]);
  const drawn = picture(
    width,
    height,
    `${titles[1]}, by ${titles[0]}`,
    grid,
    lines.toReversed().map(draw),
  );
  const setups = lines.map((it) => it.setup);
  return [chart(name, drawn, setups), cohortWarning(setups)];
}

/** A value and its interval, on one line of a table. A hollow mark is one without a finding. */
function whisker(figure, x, width, { guide, isHollow = false } = {}) {
  const ends = isThere(figure.low) && line(x(figure.low), 10, x(figure.high ?? Infinity), 10);
  return svg(
    "svg",
    { class: isHollow ? "whisker hollow" : "whisker", width, height: 20, "aria-hidden": "true" },
    isThere(guide)
      ? line(x(guide), -8, x(guide), 28, { class: "guide" })
      : line(0, 10, width, 10, { class: "track" }),
    ends,
    isThere(figure.value) && marker(SHAPES[0], x(figure.value), 10),
  );
}

const endsOf = (figures) => figures.flatMap((it) => [it.low, it.value, it.high]);

const cohortWarning = (setups) =>
  new Set(setups.map(cohortOf)).size > 1 &&
  html("p", { class: "conclusion" }, "These were not timed alike, so their speedups are not comparable.");
