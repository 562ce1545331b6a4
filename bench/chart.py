"""Draws the times beside Lucene's as an SVG bar chart."""

import math

from report import Comparison, figure

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 130, 190, 56, 28
INK, FAINT, GRID, BAR = "#1f2933", "#5f6b76", "#dde2e6", "#33679b"


def text(x: float, y: float, words: str, anchor: str = "start", color: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{color}">{words}</text>'


def upright(x: float, top: float, bottom: float, color: str, width: int = 1) -> str:
    return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="{color}" stroke-width="{width}"/>'


def draw(rows: list[Comparison]) -> str:
    most = math.ceil(max(max(row.theirs / row.ours, row.goal) for row in rows))
    scale = (WIDTH - LEFT - RIGHT) / most
    bottom = TOP + ROW * len(rows)
    shapes = [
        f'<rect width="{WIDTH}" height="{bottom + 32}" fill="white"/>',
        f'<g font-weight="bold">{text(12, 22, "How many times as fast as Lucene")}</g>',
        text(12, 42, "One core. The black mark on each bar is its goal.", color=FAINT),
        text(WIDTH - 92, 42, "sync_index", "end", FAINT),
        text(WIDTH - 12, 42, "Lucene", "end", FAINT),
    ]
    for times in range(most + 1):
        shapes.append(upright(LEFT + times * scale, TOP, bottom, GRID))
        shapes.append(text(LEFT + times * scale, bottom + 18, f"{times}×", "middle", FAINT))
    for number, row in enumerate(rows):
        y, ratio = TOP + ROW * number, row.theirs / row.ours
        shapes += [
            text(LEFT - 8, y + 18, row.name, "end"),
            f'<rect x="{LEFT}" y="{y + 5}" width="{ratio * scale:.0f}" height="18" fill="{BAR}"/>',
            upright(LEFT + row.goal * scale, y + 2, y + 26, "black", 2),
            text(LEFT + 6, y + 19, f"{ratio:.1f}×", color="white"),
            text(WIDTH - 92, y + 18, figure(row.ours, row.unit), "end"),
            text(WIDTH - 12, y + 18, figure(row.theirs, row.unit), "end"),
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 32}"'
        ' font-family="sans-serif" font-size="13">\n' + "\n".join(shapes) + "\n</svg>\n"
    )
