"""Random histories of bundles on a cluster that others use too. Nothing that is not ours may ever be lost."""

import random
from dataclasses import dataclass, field

import pytest

from sandbox import eventually
from support.engine import in_background
from support.interruptions import CutOff
from support.objects import CustomKind, deployment, encoded, manifest, service, unique

pytestmark = pytest.mark.slow

KINDS = ("Namespace", "Service", "ConfigMap", "Secret", "Deployment", "Widget")
# OpenAPI-Generator is what kubernetes.core writes as.
ADOPTABLE = ("kubectl apply", "kubectl apply --server-side", "kubectl create", "OpenAPI-Generator")
TASK_MANAGERS = ("slipway", "platform")
MANAGERS = {"red": "slipway", "green": "slipway", "blue": "platform"}
PORTS = {"base": 80, "makers": 81, "first": 82, "second": 83, "added": 84}
MAKERS_KEYS = {"base", "makers"}
CONTROLLERS_KEY = "example.org/seen"


@dataclass
class Known:
    """What the model knows of one object. `maker` is None if a bundle made it."""

    uid: str
    maker: str = None
    deletable: bool = False
    protected_keys: set = field(default_factory=set)
    annotated: bool = False
    # Managers that have applied all of it. An addition of theirs drops the rest, which may be invalid.
    whole_by: set = field(default_factory=set)
    bundles: set = field(default_factory=set)
    # Some bundle only added to it, or said `never`.
    disclaimed: bool = False


@dataclass
class Run:
    bundle: str
    shapes: dict  # From a kind to "whole", "key" or "label". Empty for a teardown.
    adopt: str = "auto"


class World:
    """One object of each kind, the actors that work on them, and the model."""

    def __init__(self, seed, app, api, namespace, live, edit, made_by, cut_off):
        self.chance, self.app, self.api, self.namespace = random.Random(seed), app, api, namespace
        self.live, self.edit, self.made_by, self.cut_off = live, edit, made_by, cut_off
        self.widget = CustomKind()
        self.names = {**dict.fromkeys(KINDS, "a"), "Namespace": unique()}
        self.known = {}
        self.unfinished = set()
        self.history = []
        app.apply(self.widget.definition, bundle=None, prune=False, wait=True)

    def whole(self, kind, keys):
        name, values = self.names[kind], dict.fromkeys(sorted(keys), "1")
        if kind == "Namespace":
            return manifest("v1", kind, name, labels=values)
        if kind == "Service":
            return service(name, ports=[{"name": key, "port": PORTS[key]} for key in values])
        if kind == "Deployment":
            return deployment(name, replicas=0, container={"env": [{"name": key, "value": "1"} for key in values]})
        if kind == "Widget":
            return self.widget(name, values)
        return manifest("v1", kind, name, data=dict.fromkeys(values, encoded("1")))

    def body(self, kind, shape):
        if shape == "whole":
            return self.whole(kind, {"base", *self.chance.sample(["makers", "first", "second"], 2)})
        body = self.whole(kind, {"added"})
        if shape == "label":
            return manifest(body["apiVersion"], kind, self.names[kind], labels={"team": "x"})
        if kind == "Service":
            del body["spec"]["selector"]
        if kind == "Deployment":
            body["spec"] = {"minReadySeconds": 5}
        return body

    def read(self, kind):
        return self.live(self.whole(kind, ()))

    def someone_makes(self, kind):
        """If the object exists, they replace it."""
        # A run that was cut off before it created an object cannot tell one by its own manager from its own.
        in_doubt = {MANAGERS[bundle] for bundle, named in self.unfinished if named == kind}
        maker = self.chance.choice(
            [each for each in (*ADOPTABLE, "helm", "helm", *TASK_MANAGERS) if each not in in_doubt]
        )
        self.history.append(f"{maker} makes the {kind}")
        if kind in self.known:
            self.api.delete(self.whole(kind, ())["apiVersion"], kind, self.names[kind], self.namespace)
            self.forget(kind)
        body = self.whole(kind, MAKERS_KEYS)
        if maker in TASK_MANAGERS:
            self.app.apply(body, bundle=None, prune=False, field_manager=maker)
        else:
            self.made_by(maker, body)
        uid = self.read(kind)["metadata"]["uid"]
        self.known[kind] = Known(uid, maker, protected_keys=set(MAKERS_KEYS), whole_by={maker})

    def controller_annotates(self, kind):
        self.history.append(f"a controller annotates the {kind}")
        self.edit(self.whole(kind, ()), {"metadata": {"annotations": {CONTROLLERS_KEY: "1"}}}, manager="operator")
        self.known[kind].annotated = True

    def draw_run(self, bundle=None):
        bundle = bundle or self.chance.choice(list(MANAGERS))
        kinds = self.chance.sample(KINDS, self.chance.choice([0, 1, 2, 3, 4]))
        shapes = {
            kind: self.chance.choice(["whole", "key", "label"]) if kind in self.known else "whole" for kind in kinds
        }
        return Run(bundle, shapes, self.chance.choice(["auto", "auto", "auto", "never", "always"]))

    def perform(self, *runs, cut_after=None):
        self.history.append(f"{' with '.join(map(str, runs))}, cut after {cut_after}")
        disturbed = cut_after is not None or len(runs) > 1
        must_succeed = not disturbed and not self.may_be_invalid(runs[0])
        for run in runs:
            for kind in run.shapes.keys() & self.known.keys():
                self.note(run, kind)
        self.cut_off.remaining = cut_after
        started = [self.start(run, retry_timeout=0 if disturbed else 20) for run in runs]
        results = [each.result() for each in started]
        self.cut_off.remaining = None
        self.check(runs)
        for run, result in zip(runs, results):
            assert not (must_succeed and result["failed"]), result["msg"]
            if result["failed"]:
                self.unfinished |= {(run.bundle, kind) for kind in run.shapes}
            elif not disturbed:
                self.unfinished -= {(run.bundle, kind) for kind in KINDS}
                assert run.shapes.keys() <= self.known.keys()

    def start(self, run, **options):
        bodies = [self.body(kind, shape) for kind, shape in run.shapes.items()]
        options.update(bundle=run.bundle, field_manager=MANAGERS[run.bundle], allow_data_loss=True, fails=None)
        options.update({} if bodies else {"state": "absent"})
        options.update({"adopt": run.adopt} if bodies and run.adopt != "auto" else {})
        return in_background(self.app.apply, *bodies, **options)

    def may_be_invalid(self, run):
        added_to = [self.known[kind] for kind in ("Service", "Deployment") if run.shapes.get(kind, "whole") != "whole"]
        return any(
            run.adopt == "always" or known.deletable or MANAGERS[run.bundle] in known.whole_by for known in added_to
        )

    def note(self, run, kind):
        """What a run is entitled to by naming an object that exists."""
        known, shape, manager = self.known[kind], run.shapes[kind], MANAGERS[run.bundle]
        has_content = kind != "Namespace" and shape != "label"
        is_next_version = known.maker == manager or (known.maker in ADOPTABLE and shape == "whole")
        known.deletable |= run.adopt == "always" or (run.adopt == "auto" and has_content and is_next_version)
        if known.deletable or known.maker == manager:
            known.protected_keys = set()
        if shape == "whole":
            known.whole_by.add(manager)
        known.bundles.add(run.bundle)
        known.disclaimed |= shape != "whole" or run.adopt == "never"

    def check(self, runs):
        for kind in KINDS:
            stored, known = self.read(kind), self.known.get(kind)
            metadata = stored["metadata"] if stored else {}
            uid = None if "deletionTimestamp" in metadata else metadata.get("uid")
            if known and known.uid == uid:
                assert known.protected_keys <= keys_of(stored), f"{known.maker}'s {kind} lost a key"
                assert not known.annotated or CONTROLLERS_KEY in metadata.get("annotations", {}), kind
                continue
            assert not known or known.deletable, f"{known.maker}'s {kind} was deleted"
            if uid:
                self.known[kind] = Known(uid, deletable=True)
                for run in runs:
                    if kind in run.shapes:
                        self.note(run, kind)
            elif known or stored:
                self.forget(kind)

    def forget(self, kind):
        self.known.pop(kind, None)
        if kind == "Namespace":
            # One takes seconds to go.
            self.names[kind] = unique()
        else:
            eventually(lambda: self.read(kind) is None)

    def step(self):
        event = self.chance.choice(["make", "make", "annotate", "run", "run", "run", "cut", "cut", "race", "reinstall"])
        if event == "make" or not self.known:
            self.someone_makes(self.chance.choice(KINDS))
        elif event == "annotate":
            self.controller_annotates(self.chance.choice(sorted(self.known)))
        elif event == "race":
            first = self.draw_run()
            self.perform(first, self.draw_run(self.chance.choice([first.bundle, None])))
        elif event == "reinstall":
            run = self.draw_run()
            for _time in range(2):
                shapes = {kind: shape if kind in self.known else "whole" for kind, shape in run.shapes.items()}
                self.perform(Run(run.bundle, shapes, run.adopt))
                self.perform(Run(run.bundle, {}))
        else:
            self.perform(self.draw_run(), cut_after=self.chance.randrange(20) if event == "cut" else None)

    def left_behind(self):
        """What bundles made and is still there. The last bundle to let go may keep what it did not claim."""
        made = {kind: known for kind, known in self.known.items() if known.maker is None}
        return [kind for kind, known in made.items() if len(known.bundles) == 1 or not known.disclaimed]


def keys_of(body):
    kind = body["kind"]
    if kind == "Service":
        return {port["name"] for port in body["spec"]["ports"]}
    if kind == "Deployment":
        return {each["name"] for each in body["spec"]["template"]["spec"]["containers"][0].get("env", [])}
    return set(body["metadata"]["labels"] if kind == "Namespace" else body.get("data") or body.get("spec") or ())


@pytest.mark.parametrize("seed", range(4))
def test_nothing_that_is_not_ours_is_ever_lost(app, proxy, api, namespace, live, edit, made_by, seed):
    cut_off = CutOff()
    proxy.intercept(cut_off)
    world = World(seed, app, api, namespace, live, edit, made_by, cut_off)
    try:
        for kind in world.chance.sample(KINDS, 4):
            world.someone_makes(kind)
        for _step in range(22):
            world.step()
        for bundle in MANAGERS:
            world.perform(Run(bundle, {}))
        assert world.left_behind() == []
    finally:
        # pytest shows it if the test fails.
        print("\n".join(world.history))
