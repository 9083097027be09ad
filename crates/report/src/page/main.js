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
  const words = state.words.join(" ").trim();
  const parts = [words && `set-ups that match “${words}”`, state.scope?.join(" ")].filter(Boolean);
  return (
    parts.length > 0 &&
    html("a", { href: "#leaderboard", class: "reminder" }, `Only ${parts.join(", ")}`)
  );
}

const sections = [
  leaderboard(),
  curves(),
  comparisons(),
  costs(),
  turns(),
  agreement(),
  data.rejudged.length > 0 && section("rejudged", "Judged again", blocks(data.rejudged)),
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

const link = (it) => html("a", { href: `#${it.id}` }, it.querySelector("h2").textContent);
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
        html("a", { href: "#notes" }, count(data.notes.length, "note")),
      ),
    ),
    themeButton(),
  ),
  html("nav", {}, html("div", {}, sections.map(link)), view(["words", "scope"], reminder)),
  main,
  html("footer", {}, `Made by fairlap ${data.version}`),
);
state.width = main.clientWidth;
views.forEach((it) => it.update());
addEventListener(
  "resize",
  () => main.clientWidth !== state.width && change({ width: main.clientWidth }),
);
