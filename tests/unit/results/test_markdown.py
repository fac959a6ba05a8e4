"""A real Markdown parser is the oracle."""

import random

from markdown_it import MarkdownIt

from ansible_collections.slipway.k8s.plugins.module_utils.results.markdown import MAX_BYTES, as_markdown, markdown_part
from ansible_collections.slipway.k8s.plugins.module_utils.results.report import entry_from, host_entry, report_head

PIECES = ["|", "`", "``", "\\", "<b>", "<!--", "@team", "[a](b)", "*", "\n", "\r", " ", "#1", "&amp;", "é", "\u202e"]


def report(text, hosts=1, addons=1, objects=1, alike=True):
    changes = [{"path": text, "before": text, "after": {text: [text]}}]
    changed = {"kind": text, "namespace": text, "name": text, "action": "updated", "reason": text, "changes": changes}
    changed |= {"rights": [text], "images": [{"before": text, "after": text}], "restarts": True}
    row = {
        **dict.fromkeys(("created", "updated", "unchanged", "pruned", "deleted", "rolled_back"), 1),
        "status": "drifted",
        "changed": True,
        "msg": text,
        "previous_chart": None,
        "chart": {"name": text, "version": text},
        "hooks": [{"event": text, "kind": text, "name": text, "action": "would run"}],
        "objects": [changed] * objects,
    }
    result = {
        "failed": True,
        "cluster": {"server": text, "context": text},
        "unlisted_bundles": [text],
        "report": {"msg": text, "addons": [{**row, "name": f"{text}{number}"} for number in range(addons)]},
    }
    entries = {f"{text}{number}": entry_from([result]) for number in range(hosts)}
    for number, entry in enumerate(() if alike else entries.values()):
        entry["addons"][0]["unchanged"] = number
    entries["last"] = host_entry("unreachable", text)
    head = report_head("drift", check_mode=False)
    return as_markdown(head, [markdown_part(head, {"host": host, **entry}) for host, entry in entries.items()])


def structure(markdown):
    """All that the reader sees, but for the content of code spans."""
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    leaves = (leaf for token in tokens for leaf in token.children or [token])
    return [(leaf.type, "" if leaf.type == "code_inline" else leaf.content) for leaf in leaves]


def test_no_name_or_value_gets_out_of_its_code_span():
    generator, harmless = random.Random(1), structure(report("a", hosts=2))
    for _round in range(300):
        text = "".join(generator.choices(PIECES, k=generator.randint(1, 6)))
        assert structure(report(text, hosts=2)) == harmless, repr(text)


def test_a_large_fleet_fits_a_comment_and_says_what_is_left_out():
    markdown = report("é" * 20, hosts=100, addons=40, objects=3, alike=False)

    assert MAX_BYTES // 2 < len(markdown.encode()) <= MAX_BYTES
    assert "101 clusters: 100 drifted, 1 unreachable." in markdown
    assert "left out for its size" in markdown


def test_clusters_with_the_same_plan_are_shown_once():
    same, different = report("a", hosts=3), report("a", hosts=3, alike=False)

    assert "| `a0`, `a1`, `a2` | **drifted** |" in same
    assert "- `a2`: server `a`, context `a`" in same
    assert (same.count("**Hooks**"), different.count("**Hooks**")) == (1, 3)
