// The leaderboard, and the charts that follow its search, scope and ticks.

const WHISKER_WIDTH = 120;

const scopes = Object.entries(report.by).flatMap(([grouping, groups]) =>
  Object.keys(groups).map((group) => [[grouping, group], `${grouping}: ${group}`]),
);

function leaderboard() {
  const tick = ({ name, meaning }) => {
    const onchange = () => change({ columns: toggled(state.columns, name) });
    const box = html("input", { type: "checkbox", checked: state.columns.has(name), onchange });
    return html("label", {}, box, html("b", {}, name), html("span", {}, meaning));
  };
  const sorter = () =>
    chooser("Sort by", [...metrics.keys()].map((it) => [it, it]), state.sort, (sort) =>
      change({ sort, isReversed: false }),
    );
  const keptSorter = view(["sort"], () => {
    const node = sorter();
    if (node) node.querySelector("select").dataset.key = "sorter";
    return node;
  });
  const controls = html(
    "div",
    { class: "controls" },
    searchBox("Search set-ups", (words) => change({ words })),
    chooser("Tasks", [[null, "all"], ...scopes], null, (scope) => change({ scope })),
    keptSorter,
  );
  return section(
    "leaderboard",
    "Leaderboard",
    controls,
    view(["words", "scope", "sort", "isReversed", "columns", "plotted"], ranking),
    note(
      "Below each value are its 95% interval and its tasks. Set-ups that the data cannot separate share a rank. Ticked ones are drawn in the curves.",
    ),
    html("details", { class: "columns" }, html("summary", {}, "Columns, and what they mean"), data.metrics.map(tick)),
  );
}

function ranking() {
  const figureOf = (setup, metric = state.sort) => lookUp(board(), setup, metric);
  const { unit } = metrics.get(state.sort);
  const isAscending = (unit === "amount") !== state.isReversed;
  const key = (setup) => (figureOf(setup) ? figureOf(setup).value * (isAscending ? 1 : -1) : Number.MAX_VALUE);
  const setups = foundSetups().filter((it) => lookUp(board(), it)).sort((a, b) => key(a) - key(b));
  if (!setups.length) return note("No set-up matches.");

  const columns = [state.sort, ...[...metrics.keys()].filter((it) => it !== state.sort && state.columns.has(it))];
  const ends = endsOf(data.setups.map((it) => figureOf(it)).filter(isThere));
  const range = unit === "share" ? [0, 1] : [...ends, unit === "ratio" ? 1 : 0];
  const x = scale(range, [5, WHISKER_WIDTH - 5], { isLog: unit === "ratio" });
  const heading = (name) => {
    const isSorted = name === state.sort;
    const onclick = () => change({ sort: name, isReversed: isSorted && !state.isReversed });
    const arrow = isSorted && html("span", { "aria-hidden": "true" }, isAscending ? " ↑" : " ↓");
    const button = html("button", { onclick, title: metrics.get(name).meaning, "data-key": `sort ${name}` }, name, arrow);
    return html("th", { "aria-sort": isSorted && (isAscending ? "ascending" : "descending") }, button);
  };
  const cell = (setup, name) => {
    const [figure, { unit }] = [figureOf(setup, name), metrics.get(name)];
    if (!figure) return html("td", { title: "unknown" }, "–");
    const small = `${intervalText(figure, unit)} · ${grouped(figure.tasks)}`;
    const text = html("div", {}, html("b", {}, valueText(figure.value, unit)), html("small", {}, small));
    return html("div", { class: "figure" }, text, name === state.sort && whisker(figure, x, WHISKER_WIDTH));
  };
  const row = (setup) => {
    const onchange = () => change({ plotted: toggled(state.plotted, setup) });
    const box = html("input", { type: "checkbox", checked: state.plotted.has(setup), onchange, "data-key": `plot ${setup}` });
    const { unjudged } = lookUp(report.trials, setup);
    const warning = unjudged > 0 && !state.scope && html("small", {}, `${grouped(unjudged)} not judged`);
    const name = html("label", {}, box, html("div", {}, html("span", { class: "name" }, setup), warning));
    return [
      html("td", { class: "rank" }, figureOf(setup)?.rank ?? "–"),
      html("th", { scope: "row" }, name),
      ...columns.map((it) => cell(setup, it)),
    ];
  };
  return table(["rank", "set-up", ...columns.map(heading)], setups.map(row), { class: "ranking" });
}

const plottedSetups = () => foundSetups().filter((it) => state.plotted.has(it));
const NONE_TICKED = "Tick a set-up in the leaderboard to draw it here.";

function curves() {
  const draw = (width) => {
    const all = state.scope ? lookUp(data.curves.by, ...state.scope) : data.curves.all;
    const point = ([value, low, high, tasks], index) => {
      const at = data.thresholds[index];
      return { at, value, low, high, tasks, text: `fast_${at}` };
    };
    const lines = plottedSetups()
      .filter((it) => lookUp(all, it))
      .map((setup) => ({ setup, points: all[setup].map(point) }));
    const titles = ["speedup p", "correct, with a speedup above p"];
    return lines.length ? shareChart(width, lines, { titles, isLog: true }) : note(NONE_TICKED);
  };
  return (
    Object.keys(data.curves.all).length > 0 &&
    section("curves", "fast_p", view(["words", "scope", "plotted", "width"], draw))
  );
}

function turns() {
  const all = Object.values(report.by_turn).flat();
  const names = [...new Set(all.flatMap(Object.keys))].filter((it) => it !== "turn");
  state.turnMetric = names.includes("fast_1") ? "fast_1" : names[0];
  const draw = (width) => {
    const point = (it) => ({ at: it.turn, text: `turn ${it.turn}`, ...it[state.turnMetric] });
    const lines = plottedSetups()
      .map((setup) => ({ setup, points: (lookUp(report.by_turn, setup) ?? []).map(point).filter((it) => it.tasks) }))
      .filter((it) => it.points.length);
    const titles = ["turn", `${state.turnMetric} of the best candidate so far, on all tasks`];
    return lines.length ? shareChart(width, lines, { titles, isStepped: true }) : note(NONE_TICKED);
  };
  const metric = chooser("Metric", names.map((it) => [it, it]), state.turnMetric, (turnMetric) => change({ turnMetric }));
  const chart = view(["words", "plotted", "turnMetric", "width"], draw);
  return names.length > 0 && section("turns", "By turn", html("div", { class: "controls" }, metric), chart);
}

function costs() {
  if (!metrics.has("cost")) return false;
  const gains = data.metrics.filter((it) => it.unit !== "amount").map((it) => [it.name, it.name]);
  state.gain = metrics.has("geomean_all") ? "geomean_all" : "pass_rate";
  const title = metrics.has("geomean_all") ? "Speedup against cost" : "Pass rate against cost";
  return section(
    "cost",
    title,
    html("div", { class: "controls" }, chooser("Up", gains, state.gain, (gain) => change({ gain }))),
    view(["words", "scope", "gain", "width"], costChart),
    note(data.pricing),
  );
}

function costChart(width) {
  const { unit, meaning } = metrics.get(state.gain);
  const points = foundSetups()
    .map((setup) => ({ setup, cost: lookUp(board(), setup, "cost"), gain: lookUp(board(), setup, state.gain) }))
    .filter((it) => it.cost?.value > 0 && it.gain);
  if (!points.length) return note("None of these set-ups has both figures.");
  const height = 380;
  const box = frame(width, height);
  const x = scale(endsOf(points.map((it) => it.cost)), box.across, { isLog: true, margin: 0.06, gap: 64 });
  const y = scale(endsOf(points.map((it) => it.gain)), box.up, { isLog: unit === "ratio", margin: 0.06 });
  if (unit === "share") y.ticks = y.ticks.filter((it) => it >= 0 && it <= 1);

  const taken = [];
  /** Beside its point, where it covers no other name. The legend has all of them. */
  const name = (setup, left, top) => {
    const length = setup.length * LETTER_WIDTH;
    const places = [[left + 8, top - 7], [left + 8, top + 15], [left - 8 - length, top - 7], [left - 8 - length, top + 15]];
    const isFree = ([a, b]) =>
      a > box.across[0] && a + length < width &&
      taken.every(([c, d, other]) => Math.abs(b - d) > 13 || a > c + other || c > a + length);
    const place = places.find(isFree);
    if (place) taken.push([...place, length]);
    return place && label(...place, setup, "start");
  };
  const draw = ({ setup, cost, gain }) => {
    const [{ class: kind, shape }, left, top] = [look(setup), x(cost.value), y(gain.value)];
    const about = `${setup}: ${figureText(gain, unit)} for ${figureText(cost, "amount")}`;
    return svg(
      "g",
      { class: kind },
      isThere(cost.low) && line(x(cost.low), top, x(cost.high), top, { class: "error" }),
      isThere(gain.low) && line(left, y(gain.low), left, y(gain.high), { class: "error" }),
      marker(shape, left, top, tip(about)),
      name(setup, left, top),
    );
  };
  const grid = axes(box, x, y, ["weighted tokens of a trial", state.gain], ["amount", unit]);
  return [
    picture(width, height, `${state.gain} against cost`, grid, points.map(draw)),
    legend(points.map((it) => it.setup)),
    note(`Up and left is better. ${state.gain}: ${meaning}.`),
  ];
}
