"""Draws the chart on standard input with Matplotlib, to standard output: draw.py svg|pdf."""

import json
import math
import sys
import textwrap

import matplotlib
from matplotlib import ticker
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# In inches, of a page's text.
WIDTH = 6.8
# Hues that stay apart with any common colour blindness, after Okabe and Ito.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777"]
SHAPES = "os^DvP<X>hp"
DASHES = ["-", "--", ":", "-."]
STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    # Names stay text.
    "text.parse_math": False,
    "text.usetex": False,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "fairlap",
}


def wrapped(text, width):
    pieces = " ".join(text.split()).replace("/", "/\t")
    lines = textwrap.wrap(pieces, width, expand_tabs=False, replace_whitespace=False)
    return "\n".join(lines).replace("\t", "")


def amount(value, _):
    scale, sign = next(
        it for it in [(1e6, "M"), (1e3, "k"), (1, "")] if value >= it[0] or it[0] == 1
    )
    return f"{value / scale:g}{sign}"


def set_scale(plot, side, unit, spans, most_ticks):
    axis = getattr(plot, f"{side}axis")
    values = [it for span in spans for it in span if it is not None]
    if unit == "ratio":
        values = [1, *(it for it in values if it > 0)]
        low, high = min(values), max(values)
        margin = max(1.02, (high / low) ** 0.06)
        low, high = low / margin, high * margin
        plot.set(**{f"{side}scale": "log", f"{side}lim": (low, high)})
        axis.set_major_locator(ticker.FixedLocator(ratio_ticks(low, high, most_ticks)))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter(lambda it, _: f"{it:g}×")
        return
    top = max(values, default=0) or 1
    plot.set(**{f"{side}lim": (-0.04 * top, 1.04 * top)})
    axis.set_major_locator(ticker.MaxNLocator(most_ticks, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter((lambda it, _: f"{100 * it:g}%") if unit == "share" else amount)


def ratio_ticks(low, high, most):
    """The roundest ones that keep their distance, 1 first."""
    powers = sorted(range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1), key=abs)
    digits = [1, 2, 5, 3, 1.5, 8, 1.2, 9, 1.1, 9.5, 1.05, 9.8, 1.02]
    ticks = []
    for tick in (digit * 10.0**power for digit in digits for power in powers):
        is_apart = all(abs(math.log(tick / it)) > math.log(high / low) / most for it in ticks)
        if low <= tick <= high and is_apart:
            ticks.append(tick)
    return ticks


def ends(span, limits):
    """An end that is unknown, or that the axis cannot show, runs to the edge."""
    _, low, high = span
    return None if low is None else (max(low, limits[0]), limits[1] if high is None else high)


def look(index, is_hollow=False):
    colour = COLOURS[index % len(COLOURS)]
    fill = "white" if is_hollow else colour
    return {"color": colour, "marker": SHAPES[index % len(SHAPES)], "mfc": fill, "markersize": 4}


def forest(rows, panels):
    marks = [mark for panel in panels for mark in panel["marks"]]
    kinds = list(dict.fromkeys(it["kind"] for it in marks if it["kind"]))
    names = [wrapped(it, 30) for it in rows]
    row_height = max(0.13 * max(it.count("\n") for it in names) + 0.22, 0.11 * len(kinds))
    has_hollow = any(it["is_hollow"] for it in marks)
    height = 0.8 + row_height * len(rows) + (0.35 if kinds or has_hollow else 0)
    figure = Figure((WIDTH, height), layout="constrained")
    plots = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for plot, panel in zip(plots, panels, strict=True):
        spans = [it["span"] for it in panel["marks"]]
        set_scale(plot, "x", panel["axis"]["unit"], spans, max(2, 12 // len(panels)))
        plot.set_xlabel(wrapped(panel["axis"]["title"], 80 // len(panels)))
        plot.grid(axis="x")
        plot.tick_params(axis="y", length=0)
        plot.spines.left.set_visible(False)
        if panel["axis"]["unit"] == "ratio":
            plot.axvline(1, color="#555555", linewidth=0.8)
        for row in range(0, len(rows), 2):
            plot.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
        for mark in panel["marks"]:
            draw_mark(plot, mark, kinds)
    plots[0].set_yticks(range(len(rows)), names)
    plots[0].set_ylim(len(rows) - 0.5, -0.5)
    for row, label in enumerate(plots[0].get_yticklabels()):
        label.set_fontstyle("normal" if any(it["row"] == row for it in marks) else "italic")
    keys = [(f"weights {it}", look(index)) for index, it in enumerate(kinds)]
    keys += [("hollow: inconclusive", {**look(0, True), "color": "#555555"})] * has_hollow
    add_legend(figure, [(name, {**style, "linestyle": ""}) for name, style in keys])
    return figure


def draw_mark(plot, mark, kinds):
    index = kinds.index(mark["kind"]) if mark["kind"] else 0
    place = mark["row"] + (0.8 * ((index + 0.5) / len(kinds) - 0.5) if mark["kind"] else 0)
    style, (value, *_) = look(index, mark["is_hollow"]), mark["span"]
    if interval := ends(mark["span"], plot.get_xlim()):
        plot.plot(interval, [place, place], color=style["color"], linewidth=1.1)
    if value is not None:
        plot.plot([max(value, plot.get_xlim()[0])], [place], **style, clip_on=False)


def plane(across, up, is_joined, curves):
    figure = Figure((WIDTH, 3.0 + 0.16 * math.ceil(len(curves) / 3)), layout="constrained")
    plot, keys = figure.subplots(), []
    for index, (side, axis) in enumerate([("x", across), ("y", up)]):
        spans = [point[index] for _, points in curves for point in points]
        set_scale(plot, side, axis["unit"], spans, 12 if side == "x" else 6)
    plot.set(xlabel=wrapped(across["title"], 100), ylabel=wrapped(up["title"], 42))
    plot.grid()
    for index, (name, points) in enumerate(curves):
        style = {**look(index), "linestyle": DASHES[index % len(DASHES)] if is_joined else ""}
        (x, x_low, x_high), (y, y_low, y_high) = (
            [[math.nan if it is None else it for it in part] for part in zip(*side, strict=True)]
            for side in zip(*points, strict=True)
        )
        if is_joined:
            plot.fill_between(x, y_low, y_high, color=style["color"], alpha=0.08, linewidth=0)
        else:
            plot.plot(x_low + x_high, y + y, x + x, y_low + y_high, color=style["color"], lw=0.7)
        plot.plot(x, y, **style, linewidth=1.2)
        keys.append((wrapped(name, 34), style))
    add_legend(figure, keys)
    return figure


def add_legend(figure, keys):
    if keys:
        handles = [Line2D([], [], **style) for _, style in keys]
        legend = figure.legend(handles, ["-"] * len(keys), loc="outside lower center", ncols=3)
        # A label that starts with _ would be left out.
        for text, (name, _) in zip(legend.get_texts(), keys, strict=True):
            text.set_text(name)


def main():
    kind, chart = sys.argv[1], json.load(sys.stdin.buffer)
    matplotlib.rcParams.update(STYLE)
    figure = {"forest": forest, "plane": plane}[chart.pop("kind")](**chart)
    undated = {"Date" if kind == "svg" else "CreationDate": None}
    figure.savefig(sys.stdout.buffer, format=kind, metadata=undated)


main()
