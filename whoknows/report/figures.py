"""The figures that the report, the web page and the Prefect UI share."""

import base64
import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from whoknows.report.glossary import OURS, label_of

Row = Mapping[str, Any]  # has value, low and high

INK, MUTED, RULE = "#1f2933", "#8794a1", "#e4e7eb"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, AMBER, PURPLE = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7"
COLOURS = BLUE, RED, GREEN, AMBER, PURPLE, INK, MUTED


def panel(height: float = 3.0, width: float = 4.8, title: str = "") -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, loc="left", fontsize=10, color=INK, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.tick_params(colors=INK, labelsize=9, color=MUTED)
    axes.grid(color=RULE, linewidth=0.7)
    axes.set_axisbelow(True)
    return figure, axes


def intervals(
    rows: Sequence[Row], label: str, measure: str, title: str = "", zero: bool = False
) -> Figure:
    """A dot with its 95% interval for each row, named by the row's `label` field."""
    figure, axes = panel(0.85 + 0.27 * len(rows) + 0.2 * bool(title), title=title)
    ours = OURS if any(row[label] == OURS for row in rows) else "iglms"
    for place, row in enumerate(rows):
        colour = BLUE if row[label] == ours or zero else MUTED
        axes.plot([row["low"], row["high"]], [place, place], color=colour, linewidth=2)
        axes.plot(row["value"], place, "o", color=colour)
        axes.annotate(
            f"{row['value']:{'+' if zero else ''}z.3f}",
            (1.02, place),
            xycoords=("axes fraction", "data"),
            va="center",
            fontsize=9,
            color=INK,
        )
    if zero:
        axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(range(len(rows)), [label_of(row[label]) for row in rows], parse_math=False)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="y", visible=False)
    axes.set_xlabel(measure, fontsize=9)
    return figure


def lines(
    rows: pl.DataFrame,
    x: str,
    series: str,
    labels: Sequence[str],
    title: str,
    ideal: float | None = None,
) -> Figure:
    """One line per series with 95% intervals, at evenly spaced values of `x`."""
    figure, axes = panel(title=title)
    if ideal is not None:
        axes.axhline(ideal, color=INK, linewidth=0.8)
    steps = rows[x].unique(maintain_order=True).to_list()
    groups = rows.partition_by(series, maintain_order=True)
    for number, (group, colour) in enumerate(zip(groups, COLOURS, strict=False)):
        nudge = 0.05 * (number - (len(groups) - 1) / 2)
        axes.errorbar(
            [steps.index(step) + nudge for step in group[x]],
            group["value"],
            [(group["value"] - group["low"]).abs(), (group["high"] - group["value"]).abs()],
            color=colour,
            marker="o",
            markersize=4,
            elinewidth=0.8,
            label=label_of(group[series][0]),
        )
    names = [f"{step:g}" if isinstance(step, float) else str(step) for step in steps]
    axes.set_xticks(range(len(steps)), names)
    name_axes(axes, *labels)
    if len(groups) > 1:
        columns = len(groups) if len(groups) < 4 else math.ceil(len(groups) / 2)
        figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=8)
    return figure


def gaps(subjects: pl.DataFrame, title: str = "", width: float = 4.8) -> Figure:
    """Tags or topics by how often they go unanswered and how far they rest on one person."""
    figure, axes = panel(3.9, width, title)
    shown = subjects.fill_null(0)
    kinds = {
        "often unanswered": (pl.col("neglected"), RED),
        "rests on one person": (pl.col("fragile") & ~pl.col("neglected"), BLUE),
        "neither": (~pl.col("fragile") & ~pl.col("neglected"), MUTED),
    }
    busiest = shown["questions"].to_numpy().max(initial=1)
    for name, (condition, colour) in reversed(kinds.items()):
        points = shown.filter(condition)
        sizes = 12 + 260 * points["questions"].to_numpy() / busiest
        axes.scatter(points["unanswered"], points["top_share"], sizes, colour, alpha=0.65, lw=0)
        axes.plot([], [], "o", color=colour, label=name)
    axes.margins(0.16, 0.12)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        axis.set_ticks([at for at in axis.get_ticklocs() if max(0, low) <= at <= min(1, high)])
        axis.set_major_formatter(PercentFormatter(1, 0))
    name_axes(axes, "Questions left unanswered", "Answers by the leading person")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8, reverse=True)
    flagged = pl.col("neglected") | pl.col("fragile")
    named = shown.sort(flagged, descending=True, maintain_order=True)
    _label_points(figure, axes, named.head(max(4, shown.filter(flagged).height)))
    return figure


def counts(rows: pl.DataFrame, labels: tuple[str, str], title: str) -> Figure:
    """A long-tailed tally, from the frame's two columns, on logarithmic axes."""
    figure, axes = panel(title=title)
    axes.loglog(rows[:, 0], rows[:, 1], "o", color=BLUE, markersize=3.5)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_data_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axis.set_minor_formatter(NullFormatter())
    name_axes(axes, *labels)
    return figure


def pairs(rows: pl.DataFrame, labels: tuple[str, str], title: str) -> Figure:
    """The frame's second column against its first."""
    figure, axes = panel(title=title)
    axes.plot(rows[:, 0], rows[:, 1], "o", color=BLUE, markersize=4.5, alpha=0.7)
    axes.locator_params(nbins=5)
    name_axes(axes, *labels)
    return figure


def name_axes(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(x, fontsize=9)
    axes.set_ylabel(y, fontsize=9)


def image(figure: Figure, kind: str = "svg") -> bytes:
    """SVG or PNG, the same bytes for the same figure."""
    buffer = io.BytesIO()
    metadata = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
    # Text stays text in an SVG, so the reader's fonts draw any script.
    style: Any = {"svg.hashsalt": "whoknows", "svg.fonttype": "none"}
    with rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=kind, dpi=130, metadata=metadata)
    return buffer.getvalue()


def data_url(figure: Figure, kind: str = "svg") -> str:
    media = "svg+xml" if kind == "svg" else kind
    return f"data:image/{media};base64,{base64.b64encode(image(figure, kind)).decode()}"


def _label_points(figure: Figure, axes: Axes, points: pl.DataFrame) -> None:
    """Name the first points whose labels fit without touching."""
    taken: list[Any] = []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.draw_without_rendering()
        for name, x, y in points.select("name", "unanswered", "top_share").head(20).rows():
            text = "".join(filter(str.isprintable, name))[:26]
            label = axes.annotate(
                text, (x, y), (0, 6), textcoords="offset points", ha="center", fontsize=7.5,
                parse_math=False, in_layout=False,
            )  # fmt: skip
            box = label.get_window_extent().padded(2)
            inside = axes.bbox.x0 < box.x0 and box.x1 < figure.bbox.x1
            if inside and len(taken) < 10 and not any(map(box.overlaps, taken)):
                taken.append(box)
            else:
                label.remove()
