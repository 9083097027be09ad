// Puts the page together.

function themeButton() {
  const onclick = () => {
    const root = document.documentElement;
    const isDark =
      (root.dataset.theme ??
        (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
    root.dataset.theme = isDark ? "light" : "dark";
  };
  return html("button", { onclick, "aria-label": "Switch between light and dark" }, "◐");
}

/** The search and the scope reach far below their controls. */
function reminder() {
  const words = state.search.trim();
  const parts = [words && `set-ups that match “${words}”`, state.scope].filter(Boolean);
  const text = html("span", { class: "reminder" }, `Only ${parts.join(", ")}`);
  return parts.length > 0 && link({ at: "leaderboard" }, text);
}

function rejudged() {
  const shown = view(["search", "scope"], () => blocks(scoped().rejudged));
  return data.scopes[""].rejudged.length > 0 && section("rejudged", "Judged again", shown);
}

const sections = [
  leaderboard(),
  curves(),
  comparisons(),
  costs(),
  turns(),
  agreement(),
  rejudged(),
  tasks(),
  failures(),
  section(
    "notes",
    "Notes",
    html(
      "ul",
      {},
      data.notes.map((it) => html("li", {}, it)),
    ),
  ),
].filter(isThere);

taskDialog();
setting("at", "", (id) => sections.some((it) => it.id === id));

const sectionLink = (it) => link({ at: it.id }, it.querySelector("h2").textContent);
const main = html("main", {}, sections);
document.title = `${report.runs.join(", ")}: fairlap report`;
document.body.prepend(
  html(
    "header",
    {},
    html(
      "div",
      {},
      html("h1", {}, report.runs.join(", ")),
      html(
        "p",
        {},
        data.title,
        " · ",
        link({ at: "notes" }, count(data.notes.length, "note")),
      ),
      data.suites.map((it) => html("small", { class: "suite" }, it)),
    ),
    themeButton(),
  ),
  html("nav", {}, html("div", {}, sections.map(sectionLink)), view(["search", "scope"], reminder)),
  main,
  html("footer", {}, `Made by fairlap ${data.version}`),
);
Object.assign(state, addressed(), { width: main.clientWidth });
views.forEach((it) => it.update());
document.getElementById(state.at)?.scrollIntoView();
addEventListener("popstate", () => show(addressed()));
addEventListener("resize", () => show({ width: main.clientWidth }));
