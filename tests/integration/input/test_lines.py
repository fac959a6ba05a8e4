"""A refusal names the line of the field, and not only that of its object."""

import pytest

TEXT = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: fine}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 0
  selector: {matchLabels: {app.example.org/name: web}}
  template:
    metadata: {labels: {app.example.org/name: web}}
    spec:
      containers:
        - {name: first, image: a}
        - name: app
          image: a
          imagePullPolicy: Always
          ports:
            - containerPort: 80
              name: http
"""
MISTAKES = {
    "unknown field": ("imagePullPolicy", "imagePulPolicy", 19),
    "invalid value": ("Always", "Sometimes", 19),
    "wrong type": ("replicas: 0", "replicas: '0'", 10),
    "in an item with a default key": ("name: http", "nam: http", 22),
}


@pytest.mark.parametrize("state", ["present", "created"])
@pytest.mark.parametrize(("right", "wrong", "line"), MISTAKES.values(), ids=MISTAKES)
def test_the_message_has_the_line_of_the_field(engine, tmp_path, right, wrong, line, state):
    path = tmp_path / "web.yaml"
    path.write_bytes(TEXT.replace(right, wrong).replace("\n", "\r\n").encode("utf-16"))
    result = engine.apply(src=str(path), state=state, fails=True)
    assert f"({path}:{line})" in result["msg"]
    assert result["objects"][1]["source"] == f"{path}:5"


def test_an_item_of_a_list_has_its_own_lines(engine):
    item = "- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: %s}\n  data:\n    a.b: %s\n"
    text = "apiVersion: v1\nkind: List\nitems:\n" + item % ("a", "x") + item % ("b", "1")
    assert "(definition:13)" in engine.apply(definition=text, fails=True)["msg"]
