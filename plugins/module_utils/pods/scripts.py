"""The pod's side of `copy`. Paths reach these scripts as arguments or as input, and never as shell text."""

from __future__ import annotations

import os
from collections.abc import Iterable

from ..common.errors import SlipwayError
from .tree import FILE, Entry

# With an explicit ./ no name can pass for an option. $1 is a path that begins with / or ./ too, or with ~.
_COMMON = r"""
set -e
fail() { printf '%s\n' "$1" >&2; exit 1; }
need() { for program; do command -v $program >/dev/null || fail "the image has no $program, which copy needs"; done; }
case $1 in '~'*) path=${HOME:?is not set in the container}${1#?}; shift; set -- "$path" "$@";; esac
"""
# Describes $1 itself, and each path under it that the input names. An unreadable file has no digest, and so differs.
LOOK = rf"""{_COMMON}
need tar sha256sum stat
describe() {{
  size='0 0' content=
  if [ -L "$1" ] && [ "$2" != . ]; then kind=l content=$(readlink "$1")
  elif [ -d "$1" ]; then kind=d size=$(stat -L -c '%a 0' "$1")
  elif [ -f "$1" ]; then kind=f size=$(stat -L -c '%a %s' "$1"); content=$(sha256sum < "$1") || content=
  elif [ -e "$1" ]; then kind=s
  else return 0; fi
  printf '%s\000' "$2" "$kind $size" "$content"
}}
describe "$1" .
while IFS= read -r name; do describe "$1/$name" "$name"; done
"""
# Makes the directory $1 with the umask $2, and reads what `pack` writes.
# Files are verified in staging directories beside their targets, and then renamed.
# If an attempt that was cut off still has such a directory, this one ends without its mark, and so is repeated.
# Modes of directories are set by umask, since chmod would clear an inherited setgid bit.
RECEIVE = rf"""{_COMMON}
mkdir -p "${{1%/*}}/"; (umask $2; mkdir -p "$1"); cd "$1"; shift 2; umask 77
trap 'rm -rf "$@"' EXIT; trap 'exit 1' HUP PIPE TERM
while IFS= read -r stage && [ -n "$stage" ]; do
  [ ! -e "$stage" ] || exit 0
  mkdir "$stage"; set -- "$@" "$stage"
done
tar -xmof -; [ -f "$1/end" ]
for stage; do (cd "$stage"; [ ! -s sums ] || sha256sum -c sums >/dev/null); done
while read -r kind mode && IFS= read -r name && IFS= read -r staged && IFS= read -r target; do
  if [ $kind = d ]; then [ -d "$name" ] || (umask $mode; mkdir "$name"); continue; fi
  if [ $kind = l ]; then ln -s -- "$target" "$staged"; else chmod $mode "$staged"; fi
  if [ $kind = f ] && [ -f "$name" ] && [ ! -L "$name" ]; then
    owner=$(stat -c %u:%g "$name")
    {{ chown $owner "$staged" || chgrp ${{owner#*:}} "$staged"; chmod $mode "$staged"; }} 2>/dev/null || true
  fi
  if [ -L "$name" ] && [ -d "$name" ]; then rm "$name"; fi
  cause=$(LC_ALL=C mv -f "$staged" "$name" 2>&1) || case $cause in
    *busy) fail "${{PWD%/}}/${{name#./}} is a mount point, as with subPath, and so cannot be replaced";;
    *) fail "${{PWD%/}}/${{name#./}} cannot be replaced: ${{cause##*: }}";;
  esac
done < "$1/plan"
"""
# Writes an archive of $1, and then tar's messages. With exit code 1 or 2, tar may only have skipped a file.
# The numbers are the types of proc, sysfs, cgroup, cgroup2, debugfs and tracefs.
SEND = rf"""{_COMMON}
need tar
sizeless() {{ fail "$1 reports no size that tar can use; read it with slipway.k8s.exec and cat"; }}
[ ! "$1" -ef / ] || sizeless "$1 includes /proc, which"
case $(stat -f -c %t "$1" 2>/dev/null) in 9fa0|62656572|27e0eb|63677270|64626720|74726163) sizeless "$1";; esac
if [ -d "$1" ]; then cd "$1"; ls >/dev/null; set -- -cf - .
elif [ -f "$1" ]; then
  : < "$1"
  [ -s "$1" ] || [ -z "$(cat "$1")" ] || [ -s "$1" ] || sizeless "$1"
  cd "${{1%/*}}/"; set -- -chf - "./${{1##*/}}"
elif [ -e "$1" ]; then fail "$1 is no file or directory"
else fail "$1 does not exist"; fi
{{ messages=$(LC_ALL=C tar "$@" 2>&1 >&3) || [ $? -le 2 ] || fail "tar was stopped: $messages"; }} 3>&1
printf %s "$messages"
"""


def as_argument(path: str) -> str:
    return path if path.partition("/")[0] in ("", "~") else f"./{path}"


def parse_listing(chunks: Iterable[bytes]) -> dict[str, Entry]:
    *fields, _rest = os.fsdecode(b"".join(chunks)).split("\0")
    tree = {}
    try:
        for name, facts, content in zip(fields[::3], fields[1::3], fields[2::3]):
            kind, mode, size = facts.split()
            tree[name] = Entry(kind, int(mode, 8), int(size), content[:64] if kind == FILE else content)
    except ValueError:
        raise SlipwayError("the pod's `stat` does not answer as that of busybox or GNU does") from None
    return tree
