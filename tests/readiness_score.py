"""Score the readiness rules on labelled custom resources: `make readiness SAMPLES="FILE..."`.

Each file has one JSON object a line, with a `label` (Healthy, Progressing or Degraded) and an `object`.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from ansible_collections.slipway.k8s.plugins.module_utils.readiness.rules import judge
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.verdict import Facts, Status


class Score(NamedTuple):
    # Of unhealthy samples, as a mean over API groups.
    caught: float
    # Of all healthy samples.
    held_up: float


def read_samples(*paths):
    lines = (line for path in paths for line in path.read_text(encoding="utf-8-sig").splitlines())
    return [json.loads(line) for line in lines if line.strip()]


def score(samples, *, use_known_kinds):
    unhealthy, healthy = defaultdict(list), []
    for sample in samples:
        body = sample["object"]
        results = healthy if sample["label"] == "Healthy" else unhealthy[body["apiVersion"].partition("/")[0]]
        results.append(judge(body, Facts(), use_known_kinds=use_known_kinds).status is not Status.READY)
    return Score(mean(map(mean, unhealthy.values())), mean(healthy))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, nargs="+")
    paths = parser.parse_args().samples
    for path in paths:
        if not path.is_file():
            parser.error(f"{path} is not a file")
    samples = read_samples(*paths)
    for name, use_known_kinds in (("conventions and table", True), ("conventions alone", False)):
        caught, held_up = score(samples, use_known_kinds=use_known_kinds)
        print(f"{name}: {caught:.1%} of unhealthy samples not ready, {held_up:.1%} of healthy ones held up")


if __name__ == "__main__":
    main()
