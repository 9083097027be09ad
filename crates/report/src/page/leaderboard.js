// The leaderboard, and why trials failed.

const WHISKER_WIDTH = 130;

const MOST_LEADERS_NAMED = 4;

function leaderboard() {
  const usual = data.metrics.filter((it) => it.is_usual).map((it) => it.name);
  setting("columns", usual, (it) => metrics.has(it));
  setting("plotted", null, (it) => data.setups.includes(it));
  setting("reversed", "no", (it) => it === "yes");
  const tick = ({ name, meaning }) => {
    const onchange = () => change({ columns: toggled(state.columns, name) });
    const box = html("input", { type: "checkbox", onchange, autocomplete: "off" });
    views.push({ keys: ["columns"], update: () => (box.checked = state.columns.includes(name)) });
    return html("label", {}, box, html("b", {}, name), html("span", {}, meaning));
  };
  const scopes = Object.keys(data.scopes).map((it) => [it, it || "all"]);
  const controls = html(
    "div",
    { class: "controls" },
    searchBox("Search set-ups", "search"),
    chooser("Tasks", "scope", scopes),
    chooser("Sort by", "sort", named([...metrics.keys()]), report.sort, { reversed: "no" }),
    saveButton("Save as CSV", saveRanking),
  );
  return section(
    "leaderboard",
    "Leaderboard",
    view(["scope", "sort"], leaders),
    controls,
    view(["search", "scope", "sort", "reversed", "columns", "plotted"], ranking),
    note(
      "Below each value is its 95% interval. Set-ups that the data cannot separate share a rank. Ticked ones are drawn in the curves.",
    ),
    html(
      "details",
      { class: "columns" },
      html("summary", {}, "More columns"),
      data.metrics.map(tick),
    ),
  );
}

const figureOf = (setup, metric = state.sort) => lookUp(board(), setup, metric);
const shownColumns = () => [
  state.sort,
  ...[...metrics.keys()].filter((it) => it !== state.sort && state.columns.includes(it)),
];

/** By cohort, and in each the best first unless `isReversed`. */
function sorted(setups, isReversed) {
  const sign = (metrics.get(state.sort).unit === "amount") !== isReversed ? 1 : -1;
  const key = (setup) => (figureOf(setup) ? sign * figureOf(setup).value : Number.MAX_VALUE);
  const cohort = (setup) => report.cohorts.indexOf(cohortOf(setup));
  return setups.toSorted((a, b) => cohort(a) - cohort(b) || key(a) - key(b));
}

/** One sentence for each cohort, whatever the search. */
function leaders() {
  const { unit, meaning } = metrics.get(state.sort);
  const sentence = ({ judged_with, setups }) => {
    const known = sorted(setups, false).filter((it) => figureOf(it));
    if (!known.length) return false;
    const [first, ...rivals] = known.filter((it) => figureOf(it).rank === 1);
    const some = rivals.slice(0, MOST_LEADERS_NAMED).join(", ");
    const more = rivals.length - MOST_LEADERS_NAMED;
    return html(
      "p",
      { class: "conclusion" },
      judged_with && `Of those judged with ${judged_with}, `,
      html("b", {}, first),
      known.length > 1 ? " leads with " : " has ",
      `${valueText(figureOf(first).value, unit)} on ${state.sort} (${meaning})`,
      some && `, but the data cannot separate it from ${some}`,
      more > 0 && ` and ${more} more`,
      ".",
    );
  };
  return report.cohorts.map(sentence);
}

function saveRanking() {
  const parts = ["value", "low", "high", "tasks"];
  const titles = (name) => [name, ...parts.slice(1).map((it) => `${name}_${it}`)];
  const row = (setup) => [
    setup,
    state.scope || "all",
    cohortOf(setup).judged_with,
    figureOf(setup)?.rank,
    ...shownColumns().flatMap((name) => parts.map((it) => figureOf(setup, name)?.[it])),
  ];
  const head = ["setup", "scope", "judged_with", "rank", ...shownColumns().flatMap(titles)];
  const rows = sorted(foundSetups(), state.reversed === "yes").map(row);
  save("leaderboard.csv", "text/csv", csvText([head, ...rows]));
}

/** On a phone, a row is a card, in which each cell must say what it is. */
const labelled = (name, ...content) => html("td", { "data-label": name }, content);

/** To the tasks that this set-up failed on. */
function failureLink(setup) {
  const { failed, missing } = lookUp(scoped().trials, setup);
  const changes = { taskSetup: setup, outcome: "failed", taskSearch: "", page: "0", at: "tasks" };
  return failed + missing > 0 && link(changes, `${grouped(failed + missing)} failed`);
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
  const { unit } = metrics.get(state.sort);
  const isReversed = state.reversed === "yes";
  const isAscending = (unit === "amount") !== isReversed;
  const [setups, columns, plotted] = [sorted(foundSetups(), isReversed), shownColumns(), plottedSetups()];
  if (!setups.length) return note("No set-up matches.");

  const ends = endsOf(data.setups.map((it) => figureOf(it)).filter(isThere));
  const x = scale([...ends, unit === "ratio" ? 1 : 0], [5, WHISKER_WIDTH - 5], {
    isLog: unit === "ratio",
  });
  const common = new Map(
    columns.map((name) => [name, commonTasks(setups.map((it) => figureOf(it, name)))]),
  );
  const heading = (name) => {
    const isSorted = name === state.sort;
    const onclick = () => change({ sort: name, reversed: isSorted && !isReversed ? "yes" : "no" });
    const arrow = isSorted && html("span", { "aria-hidden": "true" }, isAscending ? " ↑" : " ↓");
    const button = html(
      "button",
      { onclick, "data-key": `sort ${name}` },
      name,
      arrow,
    );
    const tasks = isThere(common.get(name)) && html("small", {}, count(common.get(name), "task"));
    return html(
      "th",
      { "aria-sort": isSorted && (isAscending ? "ascending" : "descending") },
      button,
      html("small", { class: "meaning" }, metrics.get(name).meaning),
      tasks,
    );
  };
  const cell = (setup, name) => {
    const [figure, { unit }] = [figureOf(setup, name), metrics.get(name)];
    if (!figure) return labelled(name, html("span", { title: "unknown" }, "–"));
    const mark = name === state.sort && whisker(figure, x, WHISKER_WIDTH);
    const text = figureCell(figure, unit, common.get(name));
    return labelled(name, html("div", { class: "figure" }, text, mark));
  };
  const row = (setup) => {
    const ticked = [...new Set([...(state.plotted ?? []), ...plotted])];
    const box = html("input", {
      type: "checkbox",
      checked: plotted.includes(setup),
      onchange: () => change({ plotted: toggled(ticked, setup) }),
      "data-key": `plot ${setup}`,
    });
    const { unjudged } = lookUp(scoped().trials, setup);
    const name = html("label", {}, box, html("span", { class: "name" }, setup));
    const remarks = html(
      "small",
      { class: "remarks" },
      failureLink(setup),
      unjudged > 0 && ` ${grouped(unjudged)} not judged`,
    );
    return [
      html("td", { class: "rank" }, figureOf(setup)?.rank ?? "–"),
      html("th", { scope: "row" }, name, remarks),
      ...columns.map((it) => cell(setup, it)),
    ];
  };
  const ofCohort = (cohort) => {
    const own = setups.filter((it) => cohortOf(it) === cohort);
    const head = ["rank", "set-up", ...columns.map(heading)];
    return (
      own.length > 0 && [
        cohort.judged_with && html("h3", {}, `Judged with ${cohort.judged_with}`),
        table(head, own.map(row), { class: "ranking cards" }),
      ]
    );
  };
  return report.cohorts.map(ofCohort);
}

function failures() {
  const draw = () => {
    const { failures, tally } = scoped();
    const causes = [...new Set(Object.values(failures).flatMap(Object.keys))];
    const figures = (cause) => foundSetups().map((it) => lookUp(failures, it, cause));
    const common = commonTasks(causes.flatMap(figures));
    const cell = (setup, cause) => {
      const figure = lookUp(failures, setup, cause);
      return labelled(cause, figure ? figureCell(figure, "share", common) : "–");
    };
    const row = (setup) => [
      html("th", { scope: "row" }, setup, html("small", {}, failureLink(setup))),
      ...causes.map((it) => cell(setup, it)),
    ];
    const tasks = isThere(common) ? count(common, "task") : "tasks";
    return [
      blocks([tally]),
      causes.length > 0 && [
        html("h3", {}, `Failures, as shares of all ${tasks}`),
        table(["set-up", ...causes], foundSetups().map(row), { class: "failures cards" }),
      ],
    ];
  };
  return section("trials", "Trials", view(["search", "scope"], draw));
}
