// The leaderboard, and why trials failed.

const WHISKER_WIDTH = 170;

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
    chooser(
      "Sort by",
      [...metrics.keys()].map((it) => [it, it]),
      state.sort,
      (sort) => change({ sort, isReversed: false }),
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
      "Below each value is its 95% interval. Set-ups that the data cannot separate share a rank. Ticked ones are drawn in the curves.",
    ),
    html(
      "details",
      { class: "columns" },
      html("summary", {}, "Columns, and what they mean"),
      data.metrics.map(tick),
    ),
  );
}

/** The denominator that all of a column's figures have, if there is one. */
function commonTasks(figures) {
  const all = new Set(figures.filter(isThere).map((it) => it.tasks));
  return all.size === 1 ? [...all][0] : null;
}

function figureCell(figure, unit, common) {
  const tasks = !isThere(common) && html("span", { class: "of" }, ` of ${grouped(figure.tasks)}`);
  return html(
    "div",
    {},
    html("b", {}, valueText(figure.value, unit)),
    tasks,
    html("small", {}, intervalText(figure, unit)),
  );
}

function ranking() {
  const figureOf = (setup, metric = state.sort) => lookUp(board(), setup, metric);
  const { unit } = metrics.get(state.sort);
  const isAscending = (unit === "amount") !== state.isReversed;
  const key = (setup) =>
    figureOf(setup) ? figureOf(setup).value * (isAscending ? 1 : -1) : Number.MAX_VALUE;
  const setups = foundSetups()
    .filter((it) => lookUp(board(), it))
    .sort((a, b) => key(a) - key(b));
  if (!setups.length) return note("No set-up matches.");

  const columns = [
    state.sort,
    ...[...metrics.keys()].filter((it) => it !== state.sort && state.columns.has(it)),
  ];
  const ends = endsOf(data.setups.map((it) => figureOf(it)).filter(isThere));
  const x = scale([...ends, unit === "ratio" ? 1 : 0], [5, WHISKER_WIDTH - 5], {
    isLog: unit === "ratio",
  });
  const common = new Map(
    columns.map((name) => [name, commonTasks(setups.map((it) => figureOf(it, name)))]),
  );
  const heading = (name) => {
    const isSorted = name === state.sort;
    const onclick = () => change({ sort: name, isReversed: isSorted && !state.isReversed });
    const arrow = isSorted && html("span", { "aria-hidden": "true" }, isAscending ? " ↑" : " ↓");
    const button = html(
      "button",
      { onclick, title: metrics.get(name).meaning, "data-key": `sort ${name}` },
      name,
      arrow,
    );
    const tasks = isThere(common.get(name)) && html("small", {}, count(common.get(name), "task"));
    return html(
      "th",
      { "aria-sort": isSorted && (isAscending ? "ascending" : "descending") },
      button,
      tasks,
    );
  };
  const cell = (setup, name) => {
    const [figure, { unit }] = [figureOf(setup, name), metrics.get(name)];
    if (!figure) return html("td", { title: "unknown" }, "–");
    const text = figureCell(figure, unit, common.get(name));
    return html(
      "div",
      { class: "figure" },
      text,
      name === state.sort && whisker(figure, x, WHISKER_WIDTH),
    );
  };
  const row = (setup) => {
    const onchange = () => change({ plotted: toggled(state.plotted, setup) });
    const box = html("input", {
      type: "checkbox",
      checked: state.plotted.has(setup),
      onchange,
      "data-key": `plot ${setup}`,
    });
    const { unjudged } = lookUp(report.trials, setup);
    const warning =
      unjudged > 0 && !state.scope && html("small", {}, `${grouped(unjudged)} not judged`);
    const name = html(
      "label",
      {},
      box,
      html("div", {}, html("span", { class: "name" }, setup), warning),
    );
    return [
      html("td", { class: "rank" }, figureOf(setup)?.rank ?? "–"),
      html("th", { scope: "row" }, name),
      ...columns.map((it) => cell(setup, it)),
    ];
  };
  return table(["rank", "set-up", ...columns.map(heading)], setups.map(row), { class: "ranking" });
}

function failures() {
  const causes = [...new Set(Object.values(report.failures).flatMap(Object.keys))];
  const draw = () => {
    const figures = (cause) => foundSetups().map((it) => lookUp(report.failures, it, cause));
    const common = commonTasks(causes.flatMap(figures));
    const row = (setup) => [
      html("th", { scope: "row" }, setup),
      ...causes
        .map((it) => lookUp(report.failures, setup, it))
        .map((it) => (it ? figureCell(it, "share", common) : "–")),
    ];
    const title = html(
      "h3",
      {},
      `Failures, as shares of all ${isThere(common) ? count(common, "task") : "tasks"}`,
    );
    return [title, table(["set-up", ...causes], foundSetups().map(row), { class: "failures" })];
  };
  const tally = () =>
    table(
      data.tally.table[0],
      data.tally.table.slice(1).filter((it) => hasWords(it[0], state.words)),
    );
  return section(
    "trials",
    "Trials",
    view(["words"], tally),
    causes.length > 0 && view(["words"], draw),
  );
}
