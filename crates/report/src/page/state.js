// What the reader has chosen. It is kept in the address, so that links and Back work.

/** Each value is a text, a list of texts, or null for a list that has not been touched. */
const state = {};
/** By key, the usual value, and which texts are allowed, since an address may say anything. */
const settings = new Map();
const views = [];

function setting(key, usual, isAllowed = () => true) {
  settings.set(key, { usual, isAllowed });
  state[key] = usual;
}

/** It draws itself again when one of `keys` changes. */
function view(keys, draw) {
  const node = html("div");
  views.push({ keys, update: () => fill(node, draw(node.clientWidth)) });
  return node;
}

const areSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

function show(changes) {
  const focused = document.activeElement?.dataset.key;
  const keys = Object.keys(changes).filter((key) => !areSame(state[key], changes[key]));
  Object.assign(state, changes);
  views.filter((it) => it.keys.some((key) => keys.includes(key))).forEach((it) => it.update());
  const keyed = focused ? [...document.querySelectorAll("[data-key]")] : [];
  keyed.find((it) => it.dataset.key === focused)?.focus({ preventScroll: true });
}

function address(changes) {
  const parts = new URLSearchParams();
  for (const [key, { usual }] of settings) {
    const value = { ...state, ...changes }[key];
    const texts = Array.isArray(value) ? (value.length ? value : [""]) : [value];
    if (!areSame(value, usual)) texts.forEach((it) => parts.append(key, it));
  }
  return `#${parts}`;
}

function addressed() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const read = ([key, { usual, isAllowed }]) => {
    const texts = parts.getAll(key).filter(isAllowed);
    if (typeof usual === "string") return [key, texts[0] ?? usual];
    return [key, parts.has(key) ? texts : usual];
  };
  return Object.fromEntries([...settings].map(read));
}

/** Changes of one `gesture` in a row, such as the letters of a search, are one step for Back. */
function change(changes, gesture = null) {
  const to = address(changes);
  if (to === address({})) return;
  history[gesture && history.state === gesture ? "replaceState" : "pushState"](gesture, "", to);
  show(changes);
}

/** A link to the page with these changes. */
function link(changes, ...content) {
  const refresh = () => node.setAttribute("href", address(changes));
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    change(changes);
    document.getElementById(changes.at)?.scrollIntoView();
  };
  const node = html("a", { onclick, onfocus: refresh, onpointerenter: refresh }, content);
  refresh();
  return node;
}

/** `options` holds pairs of a value and its text. `others` change with the choice. */
function chooser(label, key, options, usual = options[0]?.[0] ?? "", others = {}) {
  setting(key, usual, (text) => options.some((it) => it[0] === text));
  const onchange = () => change({ ...others, [key]: options[select.selectedIndex][0] });
  const select = html(
    "select",
    { onchange, "aria-label": label, autocomplete: "off" },
    options.map((it) => html("option", {}, it[1])),
  );
  const update = () => (select.selectedIndex = options.findIndex((it) => it[0] === state[key]));
  views.push({ keys: [key], update });
  return options.length > 1 && html("label", {}, html("span", {}, label), select);
}

function searchBox(label, key, others = {}) {
  setting(key, "");
  const box = html("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    oninput: () => change({ ...others, [key]: box.value }, key),
  });
  views.push({ keys: [key], update: () => box.value === state[key] || (box.value = state[key]) });
  return box;
}

const named = (names) => names.map((it) => [it, it]);
const toggled = (list, item) =>
  list.includes(item) ? list.filter((it) => it !== item) : [...list, item];

/** Of `all` tasks, or of the chosen group in `by`. */
function inScope(all, by) {
  const [, grouping, group] = state.scope.match(/^(.*?): (.*)$/s) ?? [];
  return grouping ? lookUp(by, grouping, group) : all;
}

const board = () => inScope(report.setups, report.by);
const scoped = () => data.scopes[state.scope];
const foundSetups = () =>
  data.setups.filter((it) => matches(it, state.search) && lookUp(board(), it));
const cohortOf = (setup) => report.cohorts.find((it) => it.setups.includes(setup));

const MOST_PLOTTED = 6;

/** The ticked ones. Where a search finds none of those, the first that it does find. */
function plottedSetups() {
  const found = foundSetups();
  const ticked = found.filter((it) => state.plotted?.includes(it));
  if (ticked.length || (state.plotted && !state.search.trim())) return ticked;
  return found.filter((it) => cohortOf(it) === cohortOf(found[0])).slice(0, MOST_PLOTTED);
}

/** The tables and notes that the terminal shows too, with the rows of the set-ups that were found. */
const blocks = (all) =>
  all.map((it) => {
    if (it.heading) return html("h3", {}, it.heading);
    if (!it.table) return note(it.note);
    const rows = it.table.slice(1).filter((row) => matches(row[0], state.search));
    return table(it.table[0], rows);
  });
