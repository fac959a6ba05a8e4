"""Run the benchmarks and print their tables."""

from __future__ import annotations

import argparse
from pathlib import Path

from . import applying, waiting
from .chart import bar_chart
from .contenders import install_kubernetes_core

BENCHMARKS = {
    "500": applying.five_hundred,
    "kube-prometheus": applying.kube_prometheus,
    "scale": applying.scale,
    "bootstrap": applying.bootstrap,
    "wait": waiting.wait,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be repeated")
    parser.add_argument("--runs", type=int, default=3, help="of which the median is taken (default: 3)")
    parser.add_argument("--chart", type=Path, help="draw the 500 objects at 30 ms into this SVG file")
    arguments = parser.parse_args()
    install_kubernetes_core()
    for name in arguments.only or BENCHMARKS:
        figures = BENCHMARKS[name](arguments.runs)
        if figures and arguments.chart:
            arguments.chart.write_text(bar_chart("500 objects at a 30 ms round trip, whole process", figures))


main()
