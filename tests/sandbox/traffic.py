"""traffic.py URL FILE: send requests until FILE, which the first good answer creates, is deleted. Fails if one did."""

from __future__ import annotations

import sys
import time
import urllib.request
from collections import Counter
from http.client import HTTPException
from pathlib import Path

_PAUSE = 0.05
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def answer_of(url: str) -> str:
    time.sleep(_PAUSE)
    try:
        with _DIRECT.open(url, timeout=10) as response:
            response.read()
    except (OSError, HTTPException) as error:
        return str(error)
    return "ok"


def main(url: str, marker: Path) -> int:
    while answer_of(url) != "ok":
        pass
    marker.touch()
    answers = Counter([answer_of(url)])
    while marker.exists():
        answers[answer_of(url)] += 1
    print(dict(answers))
    return int(answers.keys() != {"ok"})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
