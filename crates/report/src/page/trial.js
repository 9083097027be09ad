// One task's trials, each with its verdict, rounds, diff and transcript.

const LEFT_OUT = "Left out, to keep this file small. The run folder has it.";
const MOST_DIFF_LINES = 5000;

/** Follows the address, which names the open task and its open trials. */
function taskDialog() {
  setting("task", "", (id) => data.tasks.some((it) => it.id === id));
  setting("trials", null);
  let dialog = null;
  const update = () => {
    dialog?.remove();
    dialog = state.task ? openTask() : null;
  };
  views.push({ keys: ["task"], update });
  views.push({ keys: ["trials"], update: () => dialog?.showTrials() });
}

function openTask() {
  const index = data.tasks.findIndex((it) => it.id === state.task);
  const setups = listedSetups();
  const trials = island(`task-${index}`).filter((it) => setups.includes(it.setup));
  const close = html("button", { onclick: () => dialog.close(), autofocus: true }, "Close");
  const openNames = () => state.trials ?? (trials.length === 1 ? trials.map(trialName) : []);
  const rows = trials.map((trial) =>
    trialRow(trial, () => change({ trials: toggled(openNames(), trialName(trial)) }, "trials")),
  );
  const dialog = html(
    "dialog",
    {
      "aria-label": state.task,
      onclose: () => dialog.isConnected && change({ task: "", trials: null }),
      onclick: (event) => event.target === dialog && dialog.close(),
    },
    html("div", {}, html("header", {}, html("h2", {}, state.task), close), rows),
  );
  dialog.showTrials = () =>
    rows.forEach((row, at) => (row.open = openNames().includes(trialName(trials[at]))));
  document.body.append(dialog);
  dialog.showModal();
  dialog.showTrials();
  return dialog;
}

const trialName = (trial) =>
  data.setups[trial.setup] + (trial.repeat ? `, repeat ${trial.repeat}` : "");

function trialRow(trial, onChoice) {
  const [value, low, high] = trial.speedup ?? [];
  const speed =
    trial.speedup &&
    (isThere(low) ? figureText({ value, low, high }, "ratio") : valueText(value, "ratio"));
  const outcome = [trial.status.replaceAll("_", " "), speed, trial.finding]
    .filter(Boolean)
    .join(", ");
  const onclick = (event) => {
    event.preventDefault();
    onChoice();
  };
  const summary = html(
    "summary",
    { onclick },
    markOf(trial.mark),
    html("b", {}, trialName(trial)),
    html("span", {}, outcome),
  );
  const ontoggle = () => node.open && fill(body, trialDetails(trial, body.clientWidth));
  const body = html("div");
  const node = html("details", { class: "trial", ontoggle }, summary, body);
  return node;
}

function trialDetails(trial, width) {
  const part = (title, content) => isThere(content) && [html("h3", {}, title), content];
  const text = (value, draw) => (value === false ? note(LEFT_OUT) : isThere(value) && draw(value));
  const raw = html(
    "details",
    {},
    html("summary", {}, "As JSON"),
    html("pre", {}, JSON.stringify(trial.verdict, null, 2)),
  );
  const known = facts(trial);
  const verdict = [
    trial.message && html("pre", {}, trial.message),
    known.length > 0 &&
      html(
        "dl",
        {},
        known.map(([name, it]) => [html("dt", {}, name), html("dd", {}, it)]),
      ),
    trial.caveats?.map((it) => note(`Note: ${it}.`)),
    trial.verdict
      ? raw
      : trial.status !== "missing" && note("Imported as reported, and not checked by fairlap."),
    !trial.verdict && trial.status === "missing" && note("There was no candidate."),
  ];
  return [
    part("Verdict", verdict),
    part("Rounds", trial.verdict?.speed?.ratios.length > 0 && rounds(trial.verdict.speed, width)),
    part(
      "Diff",
      text(trial.diff, (it) => [it && trial.is_exact && copyButton(it), diff(it)]),
    ),
    part(
      "Candidate",
      text(trial.source, (it) => html("pre", {}, it)),
    ),
    part(
      "Transcript",
      text(trial.transcript, (it) => it.map(message)),
    ),
  ];
}

function facts({ times = [], flags, machine, effort, verdict }) {
  const listed = (object = {}) =>
    Object.entries(object)
      .filter((it) => isThere(it[1]))
      .map(([name, it]) => `${name.replace("_", " ")} ${it.toLocaleString("en-US")}`)
      .join(", ");
  const tests = ["old", "new", "hidden"].map((kind) => {
    const tally = verdict?.patch?.[`${kind}_tests`];
    return [`${kind} tests`, tally && `${tally.passed} of ${tally.total} pass`];
  });
  const all = [
    ...["baseline", "expert", "candidate"].map((name, index) => [
      name,
      times[index] && duration(times[index]),
    ]),
    ...tests,
    ["flags", flags?.join(", ")],
    ["evidence", listed(verdict?.evidence)],
    ["machine", machine],
    ["turns", effort?.turns],
    ["tokens", listed(effort?.tokens)],
  ];
  return all.filter((it) => it[1]);
}

function rounds({ ratios, speedup, low, high }, width) {
  const height = 190;
  const box = frame(width, height);
  const x = scale([0.5, ratios.length + 0.5], box.across);
  x.ticks = x.ticks.filter(Number.isInteger);
  const y = scale([1, ...ratios], box.up, { isLog: true, margin: 0.1, gap: 30 });
  const level = (value, attributes) =>
    line(box.across[0], y(value), box.across[1], y(value), attributes);
  const band = isThere(low) && {
    class: "band",
    x: box.across[0],
    y: y(high),
    width: box.across[1] - box.across[0],
    height: y(low) - y(high),
  };
  const dot = (it, index) =>
    marker(SHAPES[0], x(index + 1), y(it), tip(`round ${index + 1}: ${valueText(it, "ratio")}`));
  const drawn = picture(
    width,
    height,
    `The speedup in each of ${count(ratios.length, "round")}`,
    axes(box, x, y, ["round", "speedup, with the median and its interval"], ["amount", "ratio"]),
    level(1, { class: "guide" }),
    svg(
      "g",
      { class: "series colour-0" },
      band && svg("rect", band),
      level(speedup, { class: "error" }),
      ratios.map(dot),
    ),
  );
  return chart("rounds", drawn);
}

function diff(text) {
  if (!text) return note("The candidate is the starting code, unchanged.");
  const lines = text.replace(/\n$/, "").split("\n");
  const kind = (it) =>
    /^(@@|diff |\+\+\+ |--- )/.test(it) ? "hunk" : { "+": "added", "-": "removed" }[it[0]];
  const marked = lines
    .slice(0, MOST_DIFF_LINES)
    .map((it) => html("span", { class: kind(it) }, it || "\n"));
  return html("pre", { class: "diff" }, marked, lines.slice(MOST_DIFF_LINES).join("\n"));
}

function message({ role, text, reasoning, calls }) {
  return html(
    "div",
    { class: "message" },
    html("b", {}, role),
    reasoning && html("details", {}, html("summary", {}, "reasoning"), html("pre", {}, reasoning)),
    [text, ...calls].filter(Boolean).map((it) => html("pre", {}, it)),
  );
}
