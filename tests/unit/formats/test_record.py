import base64
import gzip
import random
import uuid

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import InventoryEntry, Origin, decode, encode

METADATA = {"metadata": {"namespace": "kube-system", "name": "slipway-bundle-shop"}}

# Clusters hold records like this one. It must stay readable as it stands.
FORMAT_1 = """\
{"apiVersion":"v1","kind":"ConfigMap","namespace":"kube-system","name":"coredns","uid":"u0","part":true}
{"apiVersion":"v1","kind":"Namespace","name":"shop"}
{"apiVersion":"apps/v1","kind":"Deployment","namespace":"shop","name":"web","uid":"u1","leaving":true}
{"apiVersion":"batch/v1","kind":"Job","namespace":"shop","name":"migrate","uid":"u2","ranFor":"0123456789abcdef"}
"""
MEMBERS = {
    Identity("", "ConfigMap", "kube-system", "coredns"): InventoryEntry("v1", "u0", is_partial=True),
    Identity("", "Namespace", "", "shop"): InventoryEntry("v1"),
    Identity("apps", "Deployment", "shop", "web"): InventoryEntry("apps/v1", "u1", leaving=True),
    Identity("batch", "Job", "shop", "migrate"): InventoryEntry("batch/v1", "u2", "0123456789abcdef"),
}


def packed(data):
    return {**METADATA, "data": {"format": "1"}, "binaryData": {"objects.gz": base64.b64encode(data).decode()}}


def random_members(number):
    chance = random.Random(1)
    uids = (str(uuid.UUID(int=chance.getrandbits(128))) for _member in range(number))
    return {
        Identity("apps", "Deployment", f"team-{chance.randrange(500)}", f"{chance.getrandbits(160):x}"): InventoryEntry(
            "apps/v1", uid
        )
        for uid in uids
    }


def test_format_1_is_read_and_written():
    assert decode({**METADATA, "data": {"format": "1", "objects": FORMAT_1}}) == MEMBERS
    assert decode(packed(gzip.compress(FORMAT_1.encode()))) == MEMBERS
    assert encode(MEMBERS, "")["data"] == {"format": "1", "objects": FORMAT_1}


def test_10000_objects_with_random_names_fit_in_a_config_map():
    inventory = random_members(10_000)
    content = encode(inventory, "")
    assert len(base64.b64decode(content["binaryData"]["objects.gz"])) < 2**20
    assert decode({**METADATA, **content}) == inventory


def test_a_record_that_would_not_fit_is_refused():
    with pytest.raises(SlipwayError, match="would not fit in a ConfigMap with 25,000 objects"):
        encode(random_members(25_000), "The record")


@pytest.mark.parametrize(
    "data",
    [b"not gzip", gzip.compress(FORMAT_1.encode())[:-9], gzip.compress(b"\xff\n")],
    ids=["not gzip", "cut short", "not text"],
)
def test_damage_to_a_packed_record_is_noticed(data):
    with pytest.raises(SlipwayError, match="kube-system/slipway-bundle-shop is damaged"):
        decode(packed(data))


@pytest.mark.parametrize("name", ['".."', '"a/b"', '""', "7", "null"])
def test_a_name_that_would_reach_another_object_is_damage(name):
    line = f'{{"apiVersion":"v1","kind":"ConfigMap","namespace":"shop","name":{name}}}'
    with pytest.raises(SlipwayError, match="line 1 does not name an object"):
        decode({**METADATA, "data": {"format": "1", "objects": line}})


def plain(text, **metadata):
    return {"metadata": {**METADATA["metadata"], **metadata}, "data": {"format": "1", "objects": text}}


def job_line(keys):
    return f'{{"apiVersion":"batch/v1","kind":"Job","namespace":"shop","name":"migrate",{keys}}}\n'


@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ('"origin":"creating","manager":"mine"', {"origin": Origin.CREATING, "manager": "mine"}),
        ('"uid":"u1","origin":"created"', {"uid": "u1", "origin": Origin.CREATED}),
        ('"uid":"u1","origin":"adopted"', {"uid": "u1", "origin": Origin.ADOPTED}),
        ('"uid":"u1","part":true,"manager":"mine"', {"uid": "u1", "is_partial": True, "manager": "mine"}),
        ('"ranFor":"0123","unverified":true', {"ran_for": "0123", "unverified": True}),
        (
            '"uid":"u1","later":{"a":[0]},"off":false',
            {"uid": "u1", "unknown_keys": {"later": {"a": [0]}, "off": False}},
        ),
        ('"uid":"u1","origin":"borrowed"', {"uid": "u1", "unknown_keys": {"origin": "borrowed"}}),
    ],
)
def test_each_key_of_a_line_is_read_and_written(keys, values):
    inventory = {Identity("batch", "Job", "shop", "migrate"): InventoryEntry("batch/v1", **values)}
    assert decode(plain(job_line(keys))) == inventory
    assert encode(inventory, "")["data"] == {"format": "1", "objects": job_line(keys)}


def test_unknown_keys_of_the_config_map_are_kept():
    stored = {"data": {"format": "1", "later": "x"}, "binaryData": {"objects.gz": "AA==", "later.gz": "AQ=="}}
    assert encode(MEMBERS, "", stored) == {
        "data": {"format": "1", "later": "x", "objects": FORMAT_1},
        "binaryData": {"later.gz": "AQ=="},
    }


def test_a_newer_format_is_refused():
    with pytest.raises(SlipwayError, match="has format 2"):
        decode({**METADATA, "data": {"format": "2", "objects": FORMAT_1}})


@pytest.mark.parametrize("version", ["", "0", "one"])
def test_readable_entries_do_not_make_up_for_an_invalid_format(version):
    with pytest.raises(SlipwayError, match="no valid format version"):
        decode({**METADATA, "data": {"format": version, "objects": FORMAT_1}})


def test_a_record_with_two_lists_of_objects_is_damaged():
    compressed = packed(gzip.compress(FORMAT_1.encode()))
    assert decode(compressed) == MEMBERS
    with pytest.raises(SlipwayError, match="exactly one of"):
        decode({**compressed, "data": {"format": "1", "objects": FORMAT_1}})


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (InventoryEntry("v1", "u1"), True),
        (InventoryEntry("v1", "u2"), False),
        (InventoryEntry("v1", origin=Origin.CREATING), True),
        (InventoryEntry("v1"), False),
    ],
    ids=["its uid", "another uid", "being created", "never written"],
)
def test_an_entry_says_nothing_of_another_object_of_that_name(entry, expected):
    assert entry.is_about({"metadata": {"uid": "u1"}}) is expected
