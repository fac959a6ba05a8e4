"""Run the benchmarks and print their tables."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import applying, copying, draining, platforms, small_tasks, starting, waiting
from .chart import bar_chart
from .contenders import install_kubernetes_core

BENCHMARKS = {
    "500": applying.five_hundred,
    "kube-prometheus": applying.kube_prometheus,
    "overhead": applying.overhead,
    "small-tasks": small_tasks.small_tasks,
    "scale": applying.scale,
    "bootstrap": applying.bootstrap,
    "charts": platforms.charts,
    "fifty-charts": platforms.fifty_charts,
    "drift": platforms.drift,
    "locked": platforms.locked,
    "approved": platforms.approved,
    "drain": draining.drain,
    "copy": copying.copy,
    "wait": waiting.wait,
    "sandbox": starting.sandbox,
}
PANELS = {"500": "500 objects", "charts": "Five charts"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be repeated")
    parser.add_argument("--runs", type=int, default=3, help="of which the median is taken (default: 3)")
    parser.add_argument("--chart", type=Path, help="draw the 500 objects and the five charts into this SVG file")
    arguments = parser.parse_args()
    install_kubernetes_core()
    panels = {}
    for name in arguments.only or BENCHMARKS:
        figures = BENCHMARKS[name](arguments.runs)
        if figures:
            panels[PANELS[name]] = figures
    if panels and arguments.chart:
        arguments.chart.write_text(bar_chart("Whole process at a 30 ms round trip", panels))


main()
