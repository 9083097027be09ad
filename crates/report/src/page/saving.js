// Hands tables, charts and diffs to the reader.

/** What the style sheet gives a chart, and a file must bring along. */
const CHART_STYLES = [
  "fill",
  "stroke",
  "stroke-width",
  "opacity",
  "paint-order",
  "font-size",
  "font-family",
];

function save(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const saveButton = (text, onclick) => html("button", { class: "save", onclick }, text);

/** Text that a spreadsheet would take for a formula gets a ' in front. */
function csvText(rows) {
  const cell = (it) => {
    if (typeof it !== "string") return it ?? "";
    const text = /^[-=+@\t\r]/.test(it) ? `'${it}` : it;
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return rows.map((row) => `${row.map(cell).join(",")}\n`).join("");
}

/** `drawn` is a picture that is not on the page. `setups` go into a legend below it. */
function saveChart(name, drawn, setups = []) {
  const [width, top] = ["width", "height"].map((it) => Number(drawn.getAttribute(it)));
  const key = (setup, index) =>
    svg(
      "g",
      { transform: `translate(52 ${top + 4 + 18 * index})` },
      swatch(setup),
      label(42, 11, setup, "start"),
    );
  const whole = svg("svg", {}, svg("g", {}, [...drawn.childNodes], setups.map(key)));
  document.body.append(whole);
  for (const node of whole.querySelectorAll("text, line, path, rect, polygon, polyline")) {
    const style = getComputedStyle(node);
    CHART_STYLES.forEach((it) => node.setAttribute(it, style.getPropertyValue(it)));
  }
  const box = whole.firstChild.getBBox();
  whole.remove();
  const [x, y] = [Math.min(0, box.x) - 6, Math.min(0, box.y) - 6];
  const size = { width: Math.max(width, box.x + box.width) - x + 6, height: box.y + box.height - y + 6 };
  const paper = svg("rect", { x, y, ...size, fill: getComputedStyle(document.body).backgroundColor });
  const viewBox = `${x} ${y} ${size.width} ${size.height}`;
  const file = svg("svg", { ...size, viewBox }, paper, whole.firstChild);
  // XML cannot hold these.
  const text = new XMLSerializer().serializeToString(file).replace(/[\0-\x08\v\f\x0e-\x1f]/g, " ");
  save(`${name}.svg`, "image/svg+xml", text);
}

/** A picture with its legend, and the button that saves both. */
const chart = (name, drawn, setups = []) => [
  drawn,
  setups.length > 0 && legend(setups),
  saveButton("Save as SVG", () => saveChart(name, drawn.cloneNode(true), setups)),
];

/** A browser that denies the clipboard gets a file. */
function copyButton(diff) {
  const onclick = async () => {
    try {
      await navigator.clipboard.writeText(diff);
      fill(button, "Copied, for git apply");
    } catch {
      save("candidate.diff", "text/x-diff", diff);
    }
  };
  const button = saveButton("Copy the diff", onclick);
  return button;
}
