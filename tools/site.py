"""Build the website from the manual, and from the documentation of the modules and roles.

The pages keep their places in the repository, so that their links work both there and on the site.
"""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from .dist import ROOT, copy_sources

_PROGRAMS = Path(sys.executable).parent
_REFERENCE = "collections"
# By default, each page would say that the collection is installed from Galaxy.
_NOT_ON_GALAXY = """
collection_url = {
  * = "../index.html"
}
collection_install = {
  * = "ansible-galaxy collection install git+URL"
}
"""
_SETTINGS = {
    "project": "slipway.k8s",
    "extensions": ["myst_parser", "sphinx_antsibull_ext"],
    "root_doc": "index",
    "exclude_patterns": ["tests", "extensions", "README.md", "docs/README.md"],
    "myst_heading_anchors": 3,
    "html_theme": "sphinx_rtd_theme",
    "html_title": "slipway.k8s",
    "html_show_copyright": False,
    "html_copy_source": False,
    # The reference links to Ansible's own manual, which a build without a network cannot look up.
    "suppress_warnings": ["ref.ref"],
}


def build(output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        source = Path(name)
        copy_sources(source)
        _write_reference(source / _REFERENCE)
        _write_navigation(source)
        (source / "conf.py").write_text("".join(f"{key} = {value!r}\n" for key, value in _SETTINGS.items()))
        shutil.rmtree(output, ignore_errors=True)
        _run("sphinx-build", "--quiet", "--fail-on-warning", "--doctree-dir", source / ".doctrees", source, output)
    print(f"Open {output.absolute() / 'index.html'} in a browser.")


def _write_reference(directory: Path) -> None:
    directory.mkdir(mode=0o755)
    flags = ["--use-current", "--squash-hierarchy", "--fail-on-error", "--no-indexes", "--no-breadcrumbs"]
    settings = directory.with_suffix(".cfg")
    settings.write_text(_NOT_ON_GALAXY)
    _run("antsibull-docs", "--config-file", settings, "collection", *flags, "--dest-dir", directory, "slipway.k8s")


def _write_navigation(source: Path) -> None:
    """Make the README the first page, with a menu that has the sections of the manual's index."""
    menus = {}
    for section in (source / "docs/README.md").read_text().split("\n## ")[1:]:
        menus[section.partition("\n")[0]] = [f"docs/{page}" for page in re.findall(r"(?m)^- \[.*?\]\((.*?)\)", section)]
    menus["Options"] = [f"Modules and roles <{_REFERENCE}/index>"]
    menus["Examples"] = sorted(str(path.relative_to(source)) for path in source.glob("examples/*/README.md"))
    menus["Project"] = ["CHANGELOG.md", "CONTRIBUTING.md"]
    trees = (
        f"```{{toctree}}\n:hidden:\n:caption: {title}\n\n" + "\n".join(pages) + "\n```\n"
        for title, pages in menus.items()
    )
    (source / "index.md").write_text("\n".join([(source / "README.md").read_text(), *trees]))
    shutil.copy(source / "docs/README.md", source / "docs/index.md")
    for page in (source / "docs/index.md", *source.glob("roles/*/README.md")):
        page.write_text(f"---\n{yaml.safe_dump({'orphan': True})}---\n{page.read_text()}")
    for page in (source / "index.md", *source.glob("docs/*.md")):
        page.write_text(re.sub(r"\]\((\.\./|docs/)README\.md", r"](\1index.md", page.read_text()))


def _run(program: str, *arguments: object) -> None:
    subprocess.run([str(_PROGRAMS / program), *map(str, arguments)], stdin=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    build(ROOT / ".build" / "site")
