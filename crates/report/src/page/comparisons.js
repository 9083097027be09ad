// Pairs of set-ups: the forest plot, and the matrix of their agreement.

const WIDE = 700;

const weightsText = ({ input, cached, output }) => `${input},${cached},${output}`;

/** A cost reads better as a multiple than as a saving. */
function inverted(ratio) {
  const inverse = (it) => it && 1 / it;
  return { ...ratio, value: inverse(ratio.value), low: inverse(ratio.high), high: inverse(ratio.low) };
}

/** Each with its `name`, how it is read `of` a pair, its `words` after a number, and its `better` side. */
function ratioKinds(pairs) {
  const ofCost = (weights, index) => ({
    name: index ? `cost, with the weights ${weights}` : "cost",
    of: (pair) => {
      const ratio = pair.cost_by_weights.find((it) => weightsText(it.weights) === weights);
      return ratio && inverted(ratio);
    },
    words: "the cost",
    better: "left of 1 is cheaper",
  });
  const weights = pairs.flatMap((it) => it.cost_by_weights).map((it) => weightsText(it.weights));
  const all = [
    { name: "speed", of: (it) => it.speed_ratio, words: "as fast", better: "right of 1 is faster" },
    {
      name: "solve rate",
      of: (it) => it.solve_ratio,
      words: "as many solved",
      better: "right of 1 solves more",
    },
    ...[...new Set(weights)].map(ofCost),
  ];
  return all.filter((kind) => pairs.some(kind.of));
}

function comparisons() {
  const kinds = ratioKinds(data.scopes[""].comparisons.flatMap((it) => it?.comparisons ?? []));
  if (!kinds.length) return false;
  const { names, is_complete } = data.pairings;
  const draw = (room) => {
    const found = scoped().comparisons[names.indexOf(state.pairs)];
    if (!found?.comparisons.length) return note("There is no such pair on these tasks.");
    const kind = kinds.find((it) => it.name === state.ratio);
    return [html("p", { class: "conclusion" }, found.conclusion), forest(room, found, kind)];
  };
  return section(
    "comparisons",
    "Comparisons",
    html(
      "div",
      { class: "controls" },
      chooser("Pairs", "pairs", named(names)),
      chooser("Ratio of", "ratio", named(kinds.map((it) => it.name))),
    ),
    view(["search", "scope", "pairs", "ratio", "width"], draw),
    !is_complete &&
      note("For other pairs than these, make the page with --reference SETUP or --factor KEY."),
  );
}

function forest(room, { comparisons: all, factor }, kind) {
  const isFound = (it) => [it.before, it.after].some((name) => matches(name, state.search));
  const pairs = all.filter((it) => kind.of(it) && isFound(it));
  if (!pairs.length) return note("No comparison matches.");
  const isWide = room >= WIDE;
  const width = Math.round(room * (isWide ? 0.32 : 0.45));
  const x = scale([1, ...endsOf(pairs.map(kind.of))], [12, width - 12], {
    isLog: true,
    margin: 0.04,
    gap: 52,
  });
  const ruler = () =>
    svg(
      "svg",
      { class: "axes", width, height: 16 },
      x.ticks.map((it) => label(x(it), 12, tickText(it, "ratio"))),
    );
  const mark = (ratio) =>
    whisker(ratio, x, width, { guide: 1, isHollow: ratio.finding === "inconclusive" });
  const words = (ratio) => {
    const unknown = isThere(ratio.low) ? "∞" : "–";
    const value = isThere(ratio.value) ? valueText(ratio.value, "ratio") : unknown;
    return [value, ` ${kind.words} (${intervalText(ratio, "ratio")})`];
  };
  const row = (pair) => {
    const ratio = kind.of(pair);
    const text = html("span", { class: "ratio" }, html("b", {}, words(ratio)[0]), words(ratio)[1]);
    const isFickle = kind.name.startsWith("cost") && pair.cost_depends_on_weights;
    const finding = ratio.finding + (isFickle ? ", by these weights" : "");
    const unlike = pair.timed_with_another.join(" and ");
    const name = html(
      "th",
      { scope: "row", title: pair.conclusion },
      pair.after,
      factor && html("small", {}, `against ${pair.before}`),
      unlike && html("small", {}, `timed with another ${unlike}`),
    );
    const q = ratio.q < 0.001 ? "<0.001" : ratio.q.toFixed(3);
    if (isWide) return [name, mark(ratio), text, q, grouped(ratio.tasks), finding];
    const facts = `${finding}, ${count(ratio.tasks, "task")}`;
    return [name, [mark(ratio), html("small", {}, text), html("small", {}, facts)]];
  };
  const asPicture = () => {
    const at = (index, ...children) =>
      svg("g", { transform: `translate(0 ${24 * index})` }, children);
    const line = (pair, index) =>
      at(
        index + 1,
        label(-8, 14, `${pair.after} against ${pair.before}`, "end"),
        mark(kind.of(pair)),
        label(width + 8, 14, words(kind.of(pair)).join(""), "start"),
      );
    return picture(width, 24 * (pairs.length + 1), kind.name, ruler(), pairs.map(line));
  };
  const head = [
    factor ?? `against ${pairs[0].before}`,
    ruler(),
    ...(isWide ? [`${kind.name} (95%)`, "q", "tasks", "finding"] : []),
  ];
  return [
    table(head, pairs.map(row), { class: "forest" }),
    note(
      `Paired on the tasks that both have; ${kind.better}. A filled mark is a finding at a false discovery rate of 5%, and a hollow one is inconclusive.`,
    ),
    saveButton("Save as SVG", () => saveChart("comparisons", asPicture())),
  ];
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
  const keyOf = (first, second) => JSON.stringify([first, second].sort());
  const cell = (byPair, first, second) => {
    const figure = byPair.get(keyOf(first, second));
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
    const byPair = new Map(scoped().kappa.map((it) => [keyOf(it.first, it.second), it]));
    fill(chosen, "Choose a cell, or move with the arrow keys, for its interval.");
    const row = (first, index) => [
      html("th", { scope: "row" }, html("span", { class: "index" }, index + 1), first),
      ...setups.map((second) => cell(byPair, first, second)),
    ];
    const head = ["", ...setups.map((it, index) => html("th", { title: it }, index + 1))];
    if (setups.length < 2) return note("It takes two set-ups.");
    const matrix = table(head, setups.map(row), { class: "matrix", onkeydown: moveFocus });
    matrix.querySelector("td + td").tabIndex = 0;
    return matrix;
  };
  const chosen = html("p", { class: "note", role: "status" });
  return (
    report.kappa.length > 0 &&
    section(
      "agreement",
      "Agreement",
      note("Cohen's kappa: do two set-ups solve the same tasks? 0 is chance, and 1 is complete."),
      view(["search", "scope"], draw),
      chosen,
    )
  );
}
