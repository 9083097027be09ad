// The list of tasks, a page at a time.

const TASKS_ON_A_PAGE = 25;
const MOST_MARKS = 60;
const MARKS = {
  w: ["▲", "faster"],
  c: ["●", "correct"],
  f: ["×", "failed"],
  m: ["·", "no candidate"],
  u: ["?", "in no score"],
};
const passes = (marks) => marks.replace(/[^wc]/g, "").length;
const OUTCOMES = {
  any: () => true,
  failed: (marks) => /[fm]/.test(marks),
  "solved by none": (marks) => passes(marks) === 0,
  "solved by some": (marks) => passes(marks) > 0 && /[fm]/.test(marks),
  "solved by all": (marks) => passes(marks) > 0 && !/[fm]/.test(marks),
  "made faster": (marks) => marks.includes("w"),
  "in no score": (marks) => marks.includes("u"),
};
const BY_NAME = new Intl.Collator("en", { numeric: true });
const ORDERS = {
  name: (a, b) => BY_NAME.compare(a.task.id, b.task.id),
  "best speedup": (a, b) => (b.best?.speedup ?? 0) - (a.best?.speedup ?? 0),
  "fewest solved": (a, b) => passes(a.marks) / a.marks.length - passes(b.marks) / b.marks.length,
};

const markOf = (letter, title) =>
  html("span", { class: `mark ${letter}`, title, "aria-hidden": "true" }, MARKS[letter][0]);

function tasks() {
  setting("page", "0", (it) => /^\d+$/.test(it));
  const fromStart = { page: "0" };
  const controls = html(
    "div",
    { class: "controls" },
    searchBox("Search tasks", "taskSearch", fromStart),
    chooser("Set-up", "taskSetup", [["", "all"], ...named(data.setups)], "", fromStart),
    chooser("Outcome", "outcome", named(Object.keys(OUTCOMES)), "any", fromStart),
    chooser("Order", "order", named(Object.keys(ORDERS)), "name", fromStart),
  );
  const key = Object.entries(MARKS).map(([letter, it]) => html("li", {}, markOf(letter), it[1]));
  const list = view(
    ["search", "scope", "taskSearch", "taskSetup", "outcome", "order", "page"],
    taskList,
  );
  return section("tasks", "Tasks", controls, list, html("ul", { class: "legend" }, key));
}

/** The places in `data.setups` of those whose trials are listed. */
function listedSetups() {
  const names = foundSetups().filter((it) => !state.taskSetup || it === state.taskSetup);
  return names.map((it) => data.setups.indexOf(it));
}

function foundTasks() {
  const setups = listedSetups();
  const isInScope = (task) => !state.scope || task.scopes.includes(state.scope);
  const summary = (task) => {
    const timed = setups.filter((it) => isThere(task.speedups[it]));
    const best = timed.length
      ? timed.reduce((a, b) => (task.speedups[b] > task.speedups[a] ? b : a))
      : null;
    const marks = setups.map((it) => task.marks[it]).join("");
    return {
      task,
      setups,
      marks,
      best: best === null ? null : { setup: data.setups[best], speedup: task.speedups[best] },
    };
  };
  return data.tasks
    .map(summary)
    .filter(
      (it) =>
        it.marks &&
        isInScope(it.task) &&
        matches(it.task.id, state.taskSearch) &&
        OUTCOMES[state.outcome](it.marks),
    )
    .sort(ORDERS[state.order]);
}

function taskList() {
  const found = foundTasks();
  if (!found.length) return note("No task matches.");
  const last = Math.ceil(found.length / TASKS_ON_A_PAGE) - 1;
  const page = Math.min(Number(state.page), last);
  const shown = found.slice(page * TASKS_ON_A_PAGE, (page + 1) * TASKS_ON_A_PAGE);
  const row = ({ task, setups, marks, best }) => {
    const each = () =>
      setups.map((setup) =>
        [...task.marks[setup]].map((it) => markOf(it, `${data.setups[setup]}: ${MARKS[it][1]}`)),
      );
    const sum = (letter) =>
      marks.includes(letter) && [markOf(letter), `${marks.split(letter).length - 1} `];
    return [
      html(
        "th",
        { scope: "row" },
        html("button", { onclick: () => change({ task: task.id }), class: "link" }, task.id),
      ),
      `${passes(marks)} of ${marks.replaceAll("u", "").length}`,
      html(
        "td",
        { class: "marks" },
        marks.length > MOST_MARKS ? Object.keys(MARKS).map(sum) : each(),
      ),
      best ? [html("b", {}, valueText(best.speedup, "ratio")), ` ${best.setup}`] : "–",
    ];
  };
  const turner = (text, to) =>
    html(
      "button",
      { onclick: () => change({ page: `${to}` }), disabled: to < 0 || to > last, "data-key": text },
      text,
    );
  const first = page * TASKS_ON_A_PAGE;
  const place = `${grouped(first + 1)}–${grouped(first + shown.length)} of ${count(found.length, "task")}`;
  return [
    table(["task", "solved", "trials", "best speedup"], shown.map(row)),
    html(
      "div",
      { class: "controls" },
      last > 0 && [turner("Previous", page - 1), turner("Next", page + 1)],
      html("span", { role: "status" }, place),
    ),
  ];
}
