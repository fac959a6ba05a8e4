"""What charts do, one trait each. A trait gives its files for version 1 or 2, drawing the same numbers for both."""

from .objects import config_map, deployment, encoded, manifest, secret, service
from .releases import hook

# Each side of a comparison puts a group of its own here.
GROUP = "GROUP.example.org"
KEEP = {"helm.sh/resource-policy": "keep"}
EVENTS = [f"{moment}-{event}" for moment in ("pre", "post") for event in ("install", "upgrade", "delete", "rollback")]
POLICIES = [
    None,
    "before-hook-creation",
    "hook-succeeded",
    "hook-succeeded,hook-failed",
    "before-hook-creation,hook-failed",
]
ODD_TEXTS = [
    "",
    " ",
    "010",
    "yes",
    "null",
    "~",
    "1e3",
    "0x1F",
    "é ☃",
    "a: b",
    "two\nlines\n",
    "*star",
    "{{ x }}",
    "'",
    "\t",
]
ODD_NUMBERS = [0, 1, 1000000, 2147483648, 0.5]


def blanks(chance, version):
    team = chance.choice([(None, None), (None, "shop"), ("shop", None)])[version - 1]
    selector = {"matchLabels": {"team": team}}
    rules = {"podSelector": selector, "ingress": [{"from": [{"namespaceSelector": selector}]}], "egress": None}
    container = {
        "env": [{"name": "TEAM", "value": team}],
        "resources": {"requests": {"cpu": team and "1"}},
        "args": None,
    }
    web = deployment("blank", replicas=0, container=container, pod_spec={"nodeSelector": {"team": team}})
    return [
        config_map("blank", {"team": team}, labels={"team": team}, annotations={"team": team}),
        secret("blank", {"team": team, "user": "shop"}),
        service("blank", selector={"app": "web", "team": team}),
        manifest("networking.k8s.io/v1", "NetworkPolicy", "blank", spec=rules),
        web,
    ]


def odd_values(chance, version):
    texts, numbers = ([chance.sample(each, 3) for _version in (1, 2)][version - 1] for each in (ODD_TEXTS, ODD_NUMBERS))
    template = """
apiVersion: v1
kind: Secret
metadata: {name: odd, annotations: {}}
data:
  text: {{ first .Values.texts | b64enc | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: odd, labels: null}
data:
  {{- range $index, $value := concat .Values.texts .Values.numbers }}
  quoted{{ $index }}: {{ $value | quote }}
  {{- end }}
  block: |
    {{- toYaml .Values.texts | nindent 4 }}
"""
    return {"templates/odd.yaml": template, "values": {"texts": texts, "numbers": numbers}}


def kept_password(_chance, _version):
    old = '(lookup "v1" "Secret" .Release.Namespace "kept")'
    password = f'{{{{ dig "data" "generated" (randAlphaNum 12 | b64enc) {old} }}}}'
    return [manifest("v1", "Secret", "kept", data={"generated": password})]


def random_password(_chance, _version):
    return [secret("random", {"generated": "{{ randAlphaNum 12 }}"})]


def own_object(_chance, version):
    old = '(lookup "v1" "ConfigMap" .Release.Namespace "own")'
    is_own = f'eq (dig "metadata" "annotations" "meta.helm.sh/release-name" .Release.Name {old}) .Release.Name'
    is_marked = f'or (not {old}) (hasKey (dig "metadata" "annotations" dict {old}) "meta.helm.sh/release-namespace")'
    return [f"{{{{ if and ({is_own}) ({is_marked}) }}}}", config_map("own", {"version": str(version)}), "{{ end }}"]


def others_object(_chance, _version):
    found = '{{ dig "data" "zone" "none" (lookup "v1" "ConfigMap" .Release.Namespace "%s") }}'
    return [config_map("looked-up", {"site": found % "site", "missing": found % "missing"})]


def capabilities(_chance, _version):
    asked = ("apps/v1/Deployment", "policy/v1beta1", f"{GROUP}/v1", f"{GROUP}/v1/Widget")
    answers = " ".join(f'{{{{ .Capabilities.APIVersions.Has "{each}" }}}}' for each in asked)
    return [config_map("capabilities", {"has": answers, "version": "{{ .Capabilities.KubeVersion.Version }}"})]


def release_facts(_chance, _version):
    facts = "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Service }} {{ .Chart.Version }}"
    return [config_map("facts", {"facts": facts, "revision": "{{ .Release.Revision }}"})]


def subchart(chance, version):
    is_on = chance.choice([(True, True), (True, False), (False, True)])[version - 1]
    content = {
        "own": "{{ .Values.colour }}",
        "global": "{{ .Values.global.zone }}",
        "revision": "{{ .Release.Revision }}",
    }
    return {
        "charts/part/Chart.yaml": {"apiVersion": "v2", "name": "part", "version": "1.0.0"},
        "charts/part/values.yaml": {"colour": "red"},
        "charts/part/templates/part.yaml": config_map("part", content),
        "dependencies": [{"name": "part", "version": "1.0.0", "condition": "part.enabled"}],
        "values": {"global": {"zone": f"zone-{version}"}, "part": {"enabled": is_on}},
    }


def crds(_chance, version):
    fields = {name: {"type": "string"} for name in ("size", "colour")[:version]}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    served = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [served],
    }
    return {
        "crds/widgets.yaml": manifest(
            "apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{GROUP}", spec=spec
        ),
        "templates/widget.yaml": manifest(
            f"{GROUP}/v1", "Widget", "widget", labels={"team": None}, spec={"size": str(version)}
        ),
    }


def hooks(chance, version):
    def one(number):
        events = ",".join(chance.sample([*EVENTS, "test"], chance.choice([1, 2, 4])))
        body = config_map(f"hook-{number}", {"version": str(version)})
        return hook(body, events, chance.choice([None, -1, 0, 5]), chance.choice(POLICIES))

    return list(map(one, range(5)))


def kept_objects(_chance, version):
    return [
        config_map("keep-always", annotations=KEEP),
        *[config_map("keep-dropped", annotations=KEEP)] * (version == 1),
    ]


def lists(chance, version):
    def holding(*names, **annotations):
        return {
            "apiVersion": "v1",
            "kind": "List",
            "metadata": {"name": names[0], "annotations": annotations},
            "items": list(map(config_map, names)),
        }

    event = chance.choice(EVENTS)
    return [
        holding("item", f"item-{version}"),
        holding("item-kept", **KEEP),
        holding("hook-item", **{"helm.sh/hook": event}),
    ]


def plain_objects(_chance, version):
    env = [{"name": name, "value": str(version)} for name in ("A", "B", "C")[version - 1 : version + 1]]
    data = {"same": "1", f"only-in-{version}": "1", "edited": "chart"}
    web = deployment("web", replicas=0, container={"env": env})
    return [config_map("plain", data), config_map("deleted"), config_map(f"only-in-{version}"), web]


TRAITS = [
    blanks,
    odd_values,
    kept_password,
    random_password,
    own_object,
    others_object,
    capabilities,
    release_facts,
    subchart,
    crds,
    hooks,
    kept_objects,
    lists,
    plain_objects,
]

# Made by hand to whichever of these objects a chart has. None deletes it.
EDITS = [
    (secret("kept", {}), {"data": {"generated": encoded("rotated-by-hand")}}),
    (config_map("plain"), {"data": {"edited": "by hand", "added": "by hand"}}),
    (config_map("deleted"), None),
    (deployment("web"), {"spec": {"replicas": 1}}),
    (manifest(f"{GROUP}/v1", "Widget", "widget"), {"spec": {"size": "by hand"}}),
]
