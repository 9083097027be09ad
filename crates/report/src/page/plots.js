// The charts that follow the leaderboard's search, scope and ticks.

const NONE_TICKED = "Tick a set-up in the leaderboard to draw it here.";

function curves() {
  const draw = (width) => {
    const all = inScope(data.curves.all, data.curves.by);
    const point = ([value, low, high, tasks], index) => {
      const at = data.thresholds[index];
      return { at, value, low, high, tasks, text: `fast_${at}` };
    };
    const setups = plottedSetups().filter((it) => lookUp(all, it));
    // The axis ends where the last curve reaches zero, but not before 2×.
    const isReached = (at, index) => at < 2 || setups.some((it) => all[it][index][0] > 0);
    const length = data.thresholds.findLastIndex(isReached) + 2;
    const lines = setups.map((setup) => ({
      setup,
      points: all[setup].slice(0, length).map(point),
    }));
    const titles = ["speedup p", "correct, with a speedup above p"];
    if (!lines.length) return note(NONE_TICKED);
    return shareChart(width, lines, { name: "fast_p", titles, isLog: true });
  };
  return (
    Object.keys(data.curves.all).length > 0 &&
    section("curves", "fast_p", view(["search", "scope", "plotted", "width"], draw))
  );
}

function turns() {
  const all = Object.values(report.by_turn).flat();
  const names = [...new Set(all.flatMap(Object.keys))].filter((it) => it !== "turn");
  const draw = (width) => {
    const point = (it) => ({ at: it.turn, text: `turn ${it.turn}`, ...it[state.turnMetric] });
    const lines = plottedSetups()
      .map((setup) => ({
        setup,
        points: (lookUp(scoped().by_turn, setup) ?? []).map(point).filter((it) => it.tasks),
      }))
      .filter((it) => it.points.length);
    const titles = ["turn", `${state.turnMetric} of the best candidate so far, on all tasks`];
    if (!lines.length) return note(NONE_TICKED);
    return shareChart(width, lines, { name: "turns", titles, isStepped: true });
  };
  const usual = names.includes("fast_1") ? "fast_1" : names[0];
  const metric = chooser("Metric", "turnMetric", named(names), usual);
  const drawn = view(["search", "scope", "plotted", "turnMetric", "width"], draw);
  return (
    names.length > 0 &&
    section("turns", "By turn", html("div", { class: "controls" }, metric), drawn)
  );
}

function costs() {
  if (!metrics.has("cost")) return false;
  const gains = data.metrics.filter((it) => it.unit !== "amount").map((it) => [it.name, it.name]);
  const usual = metrics.has("geomean_all") ? "geomean_all" : "pass_rate";
  const title = metrics.has("geomean_all") ? "Speedup against cost" : "Pass rate against cost";
  return section(
    "cost",
    title,
    html(
      "div",
      { class: "controls" },
      chooser("Up", "gain", gains, usual),
    ),
    view(["search", "scope", "gain", "width"], costChart),
    note(data.pricing),
  );
}

function costChart(width) {
  const { unit, meaning } = metrics.get(state.gain);
  const points = foundSetups()
    .map((setup) => ({
      setup,
      cost: lookUp(board(), setup, "cost"),
      gain: lookUp(board(), setup, state.gain),
    }))
    .filter((it) => it.cost?.value > 0 && it.gain);
  if (!points.length) return note("None of these set-ups has both figures.");
  const height = 380;
  const box = frame(width, height);
  const x = scale(endsOf(points.map((it) => it.cost)), box.across, {
    isLog: true,
    margin: 0.06,
    gap: 64,
  });
  const y = scale(endsOf(points.map((it) => it.gain)), box.up, {
    isLog: unit === "ratio",
    margin: 0.06,
  });
  if (unit === "share") y.ticks = y.ticks.filter((it) => it >= 0 && it <= 1);

  const taken = points.map((it) => [x(it.cost.value) - 5, y(it.gain.value) + 4, 10]);
  /** Beside its point, where it covers no other point or name. The legend has all of them. */
  const name = (setup, left, top) => {
    const length = setup.length * LETTER_WIDTH;
    const places = [
      [left + 8, top - 7],
      [left + 8, top + 15],
      [left - 8 - length, top - 7],
      [left - 8 - length, top + 15],
    ];
    const isFree = ([a, b]) =>
      a > box.across[0] &&
      a + length < width &&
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
  const drawn = picture(width, height, `${state.gain} against cost`, grid, points.map(draw));
  const setups = points.map((it) => it.setup);
  return [
    chart("cost", drawn, setups),
    cohortWarning(setups),
    note(`Up and left is better. ${state.gain}: ${meaning}.`),
  ];
}
