"""A bar chart of comparisons, as SVG."""

from __future__ import annotations

from .contenders import SLIPWAY
from .figures import Figures

_LEFT, _LONGEST, _ROW = 130, 480, 24


def bar_chart(title: str, panels: dict[str, dict[str, Figures]]) -> str:
    slowest = max(max(each.first, each.unchanged) for figures in panels.values() for each in figures.values())
    groups = {}
    for name, figures in panels.items():
        groups[f"{name}, first run"] = {who: each.first for who, each in figures.items()}
        groups[f"{name}, unchanged"] = {who: each.unchanged for who, each in figures.items()}
    shapes, top = [f'<text x="12" y="24" font-size="15" font-weight="bold">{title}</text>'], 36
    for heading, seconds in groups.items():
        shapes.append(f'<text x="12" y="{top + 20}" font-weight="bold">{heading}</text>')
        top += _ROW + 6
        for who, value in sorted(seconds.items(), key=lambda item: -item[1]):
            length, colour = round(value / slowest * _LONGEST), "#0b6bcb" if who == SLIPWAY else "#a7b0ba"
            shapes += [
                f'<text x="{_LEFT - 8}" y="{top + 14}" text-anchor="end">{who}</text>',
                f'<rect x="{_LEFT}" y="{top}" width="{length}" height="18" fill="{colour}"/>',
                f'<text x="{_LEFT + length + 6}" y="{top + 14}">{value:.1f} s</text>',
            ]
            top += _ROW
    size = f'width="{_LEFT + _LONGEST + 70}" height="{top + 10}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>", ""])
