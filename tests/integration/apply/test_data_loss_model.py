"""Random bundles through updates, prunes, renames, rollbacks and teardowns, among other people's objects."""

import copy
import random

import pytest

from sandbox import ApiError, eventually
from support.addons import refused
from support.objects import CustomKind, claim, config_map, database, manifest, namespace_object, secret, unique

pytestmark = pytest.mark.slow

FIELDS = ("size", "colour", "weight")
SEEDS = [pytest.param(seed, marks=() if seed < 3 else pytest.mark.exhaustive) for seed in range(24)]


class World:
    """One bundle with a Namespace of its own, and a model of what must survive whatever the bundle does."""

    def __init__(self, app, api, chance):
        self.app, self.api, self.chance = app, api, chance
        self.tenant, self.kind = unique(), CustomKind()
        self.has_namespace, self.fields, self.parts = True, set(FIELDS), {"crd"}
        self.names = iter(f"bundle-{number}" for number in range(100))
        self.bundle = next(self.names)
        # Other people's objects, as they were stored.
        self.theirs = []
        # The uid of each of the bundle's own claims that no teardown has been asked to delete.
        self.claims = {}
        self.password = None

    def get(self, body):
        return self.api.get(body["apiVersion"], body["kind"], body["metadata"]["name"], self.tenant)

    def manifests(self):
        crd = copy.deepcopy(self.kind.definition)
        root = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
        root["spec"] = {"type": "object", "properties": {name: {"type": "string"} for name in self.fields}}
        choices = {
            "crd": [crd],
            "database": [database(password="login"), secret("login", {"password": "fixed"})],
            "claim": [claim("files")],
            "policy": [manifest("networking.k8s.io/v1", "NetworkPolicy", "policy", spec={"podSelector": {}})],
        }
        chosen = [body for name in sorted(self.parts) for body in choices[name]]
        return [*([namespace_object(self.tenant)] if self.has_namespace else ()), config_map("settings"), *chosen]

    def run(self, *bodies, **options):
        return self.app.apply(*bodies, namespace=self.tenant, **{"bundle": self.bundle, **options})

    def converge(self, *extra, **options):
        if self.get(namespace_object(self.tenant)) is None:
            self.has_namespace = True
        self.run(*self.manifests(), *extra, **options)
        if "database" in self.parts and not extra:
            eventually(lambda: self.get(claim("data-db-0")))
            self.password = self.get(secret("login", {}))["metadata"]["uid"]
        for name in ("files", "data-db-0"):
            if found := self.get(claim(name)):
                self.claims[name] = found["metadata"]["uid"]

    def update(self):
        self.parts ^= set(self.chance.sample(["crd", "database", "claim", "policy"], 2))
        self.fields = set(self.chance.sample(FIELDS, self.chance.randint(1, 3)))
        self.has_namespace = self.chance.random() < 0.8
        self.converge()

    def roll_back(self):
        earlier = self.parts, self.fields
        self.parts, self.fields = {"crd", "database", "claim"}, set(self.chance.sample(FIELDS, 2))
        is_installed = self.api.get("v1", "ConfigMap", f"slipway-bundle-{self.bundle}", self.app.defaults["namespace"])
        if is_installed and self.get(namespace_object(self.tenant)):
            self.converge(refused("bad"), rollback=True, fails=True)
        self.parts, self.fields = earlier

    def rename(self):
        old, self.bundle = self.bundle, next(self.names)
        self.run(*self.manifests(), bundle=old, create_namespace=True)
        self.converge()
        self.run(bundle=old, state="absent", wait=True)

    def tear_down(self):
        self.converge()
        self.run(state="absent", wait=True)
        # A teardown deletes the claims of its input, and those of its StatefulSet together with the Namespace.
        if "claim" in self.parts:
            del self.claims["files"]
        if "database" in self.parts and self.get(namespace_object(self.tenant)) is None:
            del self.claims["data-db-0"]

    def someone_adds(self):
        name, spec = unique("theirs"), {self.chance.choice(FIELDS): "value"}
        body = self.chance.choice([claim(name), secret(name, {"key": "1"}), self.kind(name, spec)])
        body["metadata"]["namespace"] = self.tenant
        if body["kind"] == self.kind.kind and not self.get(self.kind.definition):
            return
        try:
            self.theirs.append(self.api.create(body, manager="kubectl-create"))
        except ApiError as error:
            assert error.status == 404, "only a missing Namespace may refuse it"

    def check(self):
        for before in self.theirs:
            now = self.get(before)
            assert now and "deletionTimestamp" not in now["metadata"], before["metadata"]["name"]
            assert (now.get("spec"), now.get("data")) == (before.get("spec"), before.get("data"))
        for name, uid in self.claims.items():
            metadata = (self.get(claim(name)) or {}).get("metadata", {})
            assert metadata.get("uid") == uid and "deletionTimestamp" not in metadata, name
        if self.password and "data-db-0" in self.claims:
            assert self.get(secret("login", {}))["metadata"]["uid"] == self.password
        else:
            self.password = None


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_without_allow_data_loss(app, api, seed):
    world = World(app, api, random.Random(seed))
    world.converge()
    steps = [world.update] * 3 + [world.someone_adds] * 2 + [world.roll_back, world.rename, world.tear_down]
    for _step in range(16):
        step = world.chance.choice(steps)
        print(step.__name__, world.parts, world.fields)
        step()
        world.check()
