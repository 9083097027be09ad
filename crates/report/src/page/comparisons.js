// Pairs of set-ups: the forest plot, and the matrix of their agreement.

const RATIOS = [
  ["speed_ratio", "speed"],
  ["solve_ratio", "solve rate"],
  ["cost_ratio", "cost"],
];
const WIDE = 700;

function comparisons() {
  const { comparisons: all, conclusion } = data.comparisons;
  if (!all.length) return false;
  const kinds = RATIOS.filter(([key]) => all.some((it) => it[key]));
  state.ratio = kinds[0][0];
  return section(
    "comparisons",
    "Comparisons",
    html("p", { class: "conclusion" }, conclusion),
    html(
      "div",
      { class: "controls" },
      chooser("Ratio of", kinds, state.ratio, (ratio) => change({ ratio })),
    ),
    view(["words", "ratio", "width"], forest),
    note(
      "Paired on all the tasks that both have; right of 1 is better. A filled mark is a finding at a false discovery rate of 5%, and a hollow one is inconclusive.",
    ),
  );
}

function forest(room) {
  const { comparisons: all, factor } = data.comparisons;
  const pairs = all.filter(
    (it) => it[state.ratio] && [it.before, it.after].some((name) => hasWords(name, state.words)),
  );
  if (!pairs.length) return note("No comparison matches.");
  const isWide = room >= WIDE;
  const width = Math.round(room * (isWide ? 0.36 : 0.45));
  const x = scale([1, ...endsOf(pairs.map((it) => it[state.ratio]))], [12, width - 12], {
    isLog: true,
    margin: 0.04,
    gap: 52,
  });
  const ruler = svg(
    "svg",
    { class: "axes", width, height: 16 },
    x.ticks.map((it) => label(x(it), 12, tickText(it, "ratio"))),
  );
  const row = (pair) => {
    const ratio = pair[state.ratio];
    const value = isThere(ratio.value)
      ? valueText(ratio.value, "ratio")
      : isThere(ratio.low)
        ? "∞"
        : "–";
    const text = html(
      "span",
      { class: "ratio" },
      html("b", {}, value),
      ` (${intervalText(ratio, "ratio")})`,
    );
    const mark = whisker(ratio, x, width, { guide: 1, isHollow: ratio.finding === "inconclusive" });
    const isFickle = state.ratio === "cost_ratio" && pair.cost_depends_on_weights;
    const finding = ratio.finding + (isFickle ? ", by these weights" : "");
    const name = html(
      "th",
      { scope: "row", title: pair.conclusion },
      pair.after,
      factor && html("small", {}, `against ${pair.before}`),
    );
    const q = ratio.q < 0.001 ? "<0.001" : ratio.q.toFixed(3);
    if (isWide) return [name, mark, text, q, grouped(ratio.tasks), finding];
    return [
      name,
      [
        mark,
        html("small", {}, text),
        html("small", {}, `${finding}, ${count(ratio.tasks, "task")}`),
      ],
    ];
  };
  const head = [
    factor ?? `against ${pairs[0].before}`,
    ruler,
    ...(isWide ? ["ratio (95%)", "q", "tasks", "finding"] : []),
  ];
  return table(head, pairs.map(row), { class: "forest" });
}

function moveFocus(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[
    event.key
  ];
  if (!step) return;
  event.preventDefault();
  const row = event.currentTarget.rows[event.target.parentNode.rowIndex + step[0]];
  row?.cells[event.target.cellIndex + step[1]]?.focus();
}

function agreement() {
  const byPair = new Map(
    report.kappa.map((it) => [JSON.stringify([it.first, it.second].sort()), it]),
  );
  const cell = (first, second) => {
    const figure = byPair.get(JSON.stringify([first, second].sort()));
    if (!figure) return html("td", { tabindex: -1 }, first === second ? "" : "–");
    const about = `${first} and ${second}: ${figureText(figure, "correlation")}, on ${count(figure.tasks, "task")}`;
    const node = html(
      "td",
      { title: about, tabindex: -1, onfocus: () => fill(chosen, about) },
      valueText(figure.value, "correlation"),
    );
    node.style.setProperty("--depth", `${Math.max(0, 55 * figure.value)}%`);
    return node;
  };
  const draw = () => {
    const setups = foundSetups();
    const row = (first, index) => [
      html("th", { scope: "row" }, html("span", { class: "index" }, index + 1), first),
      ...setups.map((second) => cell(first, second)),
    ];
    const head = ["", ...setups.map((it, index) => html("th", { title: it }, index + 1))];
    if (setups.length < 2) return note("It takes two set-ups.");
    const matrix = table(head, setups.map(row), { class: "matrix", onkeydown: moveFocus });
    matrix.querySelector("td + td").tabIndex = 0;
    return matrix;
  };
  const chosen = html(
    "p",
    { class: "note", role: "status" },
    "Choose a cell, or move with the arrow keys, for its interval.",
  );
  return (
    byPair.size > 0 &&
    section(
      "agreement",
      "Agreement",
      note("Cohen's kappa: do two set-ups solve the same tasks? 0 is chance, and 1 is complete."),
      view(["words"], draw),
      chosen,
    )
  );
}
