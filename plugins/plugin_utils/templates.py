"""Render a template file with Ansible's `template` lookup, and describe its errors safely.

An error must not quote the template's text or the values of its variables, which may be secret.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ansible.plugins.loader import lookup_loader
from jinja2 import TemplateSyntaxError

from ..module_utils.common.objects import Json
from ..module_utils.common.text import one_line
from .arguments import BEFORE_2_19, plain

# Before 2.19 the lookup turns text that looks like a Python literal into data, unless told not to.
_LOOKUP_OPTIONS = {"convert_data": False} if BEFORE_2_19 else {}
# Before 2.19 an error quotes the whole template.
_QUOTED_TEMPLATE = re.compile(r"\. String: .*|(?<=occurred) on \(.*\)(?=: )|(?<=template string) \(.*\)", re.DOTALL)
_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1(?!\w)""", re.DOTALL)
# An expression that the template's author wrote, as opposed to a literal value that happens to contain braces.
_EXPRESSION = re.compile(r"(?:\{\{|\{%|\[\[)-? [^\n]*? -?(?:\}\}|%\}|\]\])")
_JINJA_WORDS = re.compile(r"(end|begin) of [a-z ]+|end[a-z]+|el(se|if)|[a-zA-Z_.]+ object|dict|name|string|if|for|\W")
# Errors whose text contains no values.
_HARMLESS = re.compile(
    r"is undefined|has no attribute|Mandatory variable|[Nn]o (filter|test) named|lookup plugin|not found"
)
_PLUGIN = re.compile(r"(filter|test) plugin '([\w.]+)'")


def render_template(loader: Any, templar: Any, path: str, variables: Json, delimiters: dict[str, str]) -> bytes:
    lookup = lookup_loader.get("ansible.builtin.template", loader=loader, templar=templar)
    rendered = plain(lookup.run([path], variables=variables, **_LOOKUP_OPTIONS, **delimiters)[0])
    text = rendered if isinstance(rendered, str) else json.dumps(rendered)
    return text.encode("utf-8", "surrogatepass")


def describe_template_error(error: Exception, path: str, template: str) -> str:
    chain = list(_causes(error))
    syntax = next((each for each in chain if isinstance(each, TemplateSyntaxError)), None)
    text = _QUOTED_TEMPLATE.sub("", str(error))
    if syntax:
        hint = "a literal {{ or {% must be inside {% raw %}, or in a variable"
        return f"{path}:{syntax.lineno}: cannot be rendered: {_masked(syntax.message or '', template)} ({hint})"
    plugin = _PLUGIN.search(text)
    if _HARMLESS.search(text) and not (plugin and "Mandatory variable" not in text):
        return f"{path}: cannot be rendered: {_masked(text, template)}"
    culprit = f"the {plugin[1]} {plugin[2]}" if plugin else "an expression"
    cause = type(chain[-1]).__name__
    return f"{path}: cannot be rendered: {culprit} failed with {cause}; its message is left out, as it may show a value"


def _masked(text: str, template: str) -> str:
    """Hide each quoted text, unless it is a word of Jinja or a part of one of the template's expressions."""
    expressions = " ".join(_EXPRESSION.findall(template))

    def mask(quoted: re.Match[str]) -> str:
        is_safe = _JINJA_WORDS.fullmatch(quoted[2]) or quoted[2].removeprefix("ansible.builtin.") in expressions
        return quoted[0] if is_safe else "(...)"

    return one_line(_QUOTED.sub(mask, text))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _depth in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
