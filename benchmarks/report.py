"""Turns a run's JSON file into a Markdown table, and into a chart."""

import argparse
import html
import math
from collections.abc import Iterator
from pathlib import Path

from figures import Figures, Row, format_share, mean

LABEL_WIDTH, PLOT_WIDTH, MARGIN, LINE = 290, 440, 20, 22
STYLE = """
text { font: 12px sans-serif; fill: #222 }
line { stroke: #ddd }
.even { stroke: #222 }
.case { fill: #2a6fb0; fill-opacity: 0.55 }
.mean { stroke: #c2410c; stroke-width: 3 }
"""


def table_line(figures: Figures, name: str, rows: list[Row]) -> str:
    share, *others = map(format_share, figures.means(rows))
    if len(rows) > 1:
        name += f", mean of {len(rows)}"
        shares = [row.share for row in rows]
        ours = ""
        share += f" ({min(shares):.2f} to {max(shares):.2f})"
    else:
        ours = ", ".join(filter(None, [f"{rows[0].seconds * 1e3:,.3f} ms", rows[0].rate]))
    name += " (wrong results)" * any(not row.is_right for row in rows)
    return "| " + " | ".join([name, ours, share, *others]) + " |"


def table(figures: Figures, every_row: bool) -> Iterator[str]:
    yield f"{figures.ocl}, against {figures.rival}."
    if figures.peaks.bytes:
        yield f"The measured peaks are {figures.peaks}."
    yield "\n| Work | ocl | Share | Roofline | CLBlast | Compiled rival | Plain OpenCL |"
    yield "|---|---|---|---|---|---|---|"
    for group, rows in figures.groups().items():
        if every_row or len(rows) == 1:
            yield from (table_line(figures, f"{group}: {row.name}", [row]) for row in rows)
        if len(rows) > 1:
            yield table_line(figures, group, rows)
    yield table_line(figures, "all cases", figures.rows)
    yield from (f"| {label} | failed | | | | | |" for label in figures.failures)


def chart(figures: Figures) -> Iterator[str]:
    """A line for each group and a dot for each case, on a logarithmic axis."""
    groups = figures.groups()
    logs = [math.log2(row.share) for row in figures.rows]
    low, high = math.floor(min(-1, *logs)), math.ceil(max(1, *logs))
    top, bottom = 2.5 * LINE, (len(groups) + 2.5) * LINE
    width, height = LABEL_WIDTH + PLOT_WIDTH + MARGIN, bottom + 2.5 * LINE

    def place(share: float) -> float:
        return round(LABEL_WIDTH + (math.log2(share) - low) / (high - low) * PLOT_WIDTH, 1)

    def text(x: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{html.escape(words)}</text>'

    def upright(x: float, first: float, last: float, kind: str) -> str:
        return f'<line class="{kind}" x1="{x}" x2="{x}" y1="{first}" y2="{last}"/>'

    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img">'
    yield f'<style>{STYLE}</style><rect width="100%" height="100%" fill="white"/>'
    yield text(MARGIN, 0.8 * LINE, "start", figures.ocl)
    yield text(MARGIN, 1.6 * LINE, "start", f"against {figures.rival}")
    for power in range(low, high + 1):
        yield upright(place(2**power), top, bottom, "even" if power == 0 else "grid")
        yield text(place(2**power), bottom + LINE / 2, "middle", f"{2**power:g}")
    legend = "the rival's time over ours: a dot for each case, a bar for their mean"
    yield text(LABEL_WIDTH + PLOT_WIDTH / 2, bottom + 1.5 * LINE, "middle", legend)
    for number, (group, rows) in enumerate(groups.items()):
        y = top + (number + 0.5) * LINE
        yield text(LABEL_WIDTH - MARGIN / 2, y, "end", group)
        for row in rows:
            title = f"<title>{html.escape(row.name)}: {row.share:.2f}</title>"
            yield f'<circle class="case" cx="{place(row.share)}" cy="{y}" r="4">{title}</circle>'
        yield upright(place(mean(row.share for row in rows) or 1), y - 8, y + 8, "mean")
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="written by run.py --json")
    parser.add_argument("--rows", action="store_true", help="list every case, not only the means")
    parser.add_argument("--svg", type=Path, help="write the chart to this file")
    arguments = parser.parse_args()
    figures = Figures.load(arguments.json)
    print(*table(figures, arguments.rows), sep="\n")
    if arguments.svg:
        arguments.svg.write_text("\n".join(chart(figures)) + "\n")


if __name__ == "__main__":
    main()
