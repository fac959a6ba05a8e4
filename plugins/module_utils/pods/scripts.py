"""The pod's side of `copy`. Paths reach these scripts as arguments or as input, and never as shell text."""

from __future__ import annotations

import os
from collections.abc import Iterable

from ..common.errors import SlipwayError
from .tree import DIRECTORY, FILE, LINK, Entry

# With an explicit ./ no name can pass for an option. $1 is a path that begins with / or ./ too.
_COMMON = r"""
set -e
for program in tar sha256sum stat; do
  command -v $program >/dev/null || { echo "the image has no $program, which copy needs" >&2; exit 1; }
done
describe() {
  size='0 0' content=
  if [ -L "$1" ] && [ "$2" != . ]; then kind=l content=$(readlink "$1")
  elif [ -d "$1" ]; then kind=d size=$(stat -L -c '%a 0' "$1")
  elif [ -f "$1" ]; then kind=f size=$(stat -L -c '%a %s' "$1"); content=$(sha256sum < "$1")
  elif [ -e "$1" ]; then kind=s
  else return 0; fi
  printf '%s\000' "$2" "$kind $size" "$content"
}
"""
# All that is under $1.
WALK = (
    _COMMON
    + r"""
walk() {
  describe "$1" "$2"
  [ -d "$1" ] && { [ "$2" = . ] || [ ! -L "$1" ]; } || return 0
  ls "$1" >/dev/null
  for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do walk "$path" "$2/${path##*/}"; done
}
walk "$1" .
"""
)
# $1 itself, and each path under it that the input names.
LOOK = (
    _COMMON
    + r"""
describe "$1" .
while IFS= read -r name; do describe "$1/$name" "./$name"; done
"""
)
# Everything is verified beside its place, and then renamed. The plan comes last, so a cut archive has none.
RECEIVE = (
    _COMMON
    + r"""
mkdir -p "$1"; cd "$1"
stage=./$2-$$
trap 'rm -rf "$stage"' EXIT
mkdir -m 700 "$stage"
(cd "$stage"; tar -xf -; [ -f end ]; [ ! -s sums ] || sha256sum -c sums >/dev/null)
while read -r kind mode number && IFS= read -r name && IFS= read -r target; do
  if [ $kind = d ]; then [ -d "./$name" ] || mkdir -m $mode "./$name"; continue; fi
  if [ $kind = l ]; then ln -s -- "$target" "$stage/$number"; else
    owner="$(id -u):$(id -g)"; [ ! -f "./$name" ] || owner=$(stat -c %u:%g "./$name")
    chown "$owner" "$stage/$number" 2>/dev/null || true
    chmod $mode "$stage/$number"
  fi
  if [ -L "./$name" ] && [ -d "./$name" ]; then rm "./$name"; fi
  mv -f "$stage/$number" "./$name"
done < "$stage/plan"
"""
)
SEND_DIRECTORY = 'cd "$1" && exec tar -cf - .'
SEND_FILE = 'cd "$1" && exec tar -chf - "./$2"'


def as_argument(path: str) -> str:
    return path if path.startswith("/") else f"./{path}"


def parse_listing(chunks: Iterable[bytes]) -> dict[str, Entry]:
    *fields, _rest = os.fsdecode(b"".join(chunks)).split("\0")
    tree = {}
    try:
        for name, facts, content in zip(fields[::3], fields[1::3], fields[2::3]):
            kind, mode, size = facts.split()
            kind = kind if kind in (FILE, DIRECTORY, LINK) else "s"
            tree[name.removeprefix("./")] = Entry(
                kind, int(mode, 8), int(size), content[:64] if kind == FILE else content
            )
    except ValueError:
        raise SlipwayError("the pod's `stat` does not answer as that of busybox or GNU does") from None
    return tree
