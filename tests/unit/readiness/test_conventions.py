import random

import pytest
from readiness_score import read_samples, score

from ansible_collections.slipway.k8s.plugins.module_utils.readiness.rules import judge, judge_hook
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.verdict import Facts, Status
from support.paths import readiness_samples

EARLY, LATE = ({"lastTransitionTime": f"2024-01-01T0{hour}:00:00Z"} for hour in (1, 2))


def when(name, status="True", reason=None, **fields):
    return {"type": name, "status": status, "reason": reason, **fields}


def custom(*conditions, spec=None, of="example.org/Widget", **status):
    group, kind = of.split("/")
    status = {"conditions": list(conditions), **status}
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": status}


def part(*conditions):
    return {"conditions": list(conditions)}


READY = [
    custom(),
    custom(phase="Sailing"),
    custom(phase="ProvisioningSucceeded"),
    custom(state="ScaledDown"),
    custom(status="No errors"),
    custom(health="yellow"),
    custom(lastBackupStatus="Failed"),
    custom(phase="Running", error="left over"),
    custom(replicas=2, spec={"replicas": 2}),
    custom(readyReplicas=0, spec={"replicas": 2, "paused": True}),
    custom(updatedReplicas=1, spec={"replicas": 2, "updateStrategy": {"partition": 1}}),
    custom(when("Available", "False"), replicas=0, spec={"replicas": 0}),
    custom(when("Degraded", "False"), when("Shiny", "False"), when("NoErrors"), when("NoWarnings", "False")),
    custom(when("TLSConfigured", "False", "TLSDisabled")),
    custom(when("Available"), when("Progressing", reason="NewReplicaSetAvailable")),
    custom(when("Ready"), when("LastBackupSucceeded", "False"), readyReplicas=1, replicas=2),
    custom(when("InstallFailed", **EARLY), when("Ready", **LATE)),
    custom(when("Creating", **EARLY), when("Running", **LATE)),
    custom(when("Ready", "False", **EARLY), when("Ready", **LATE)),
    custom(when("Ready", **LATE), when("Ready", "False", **EARLY)),
    custom(when("Ready", "False"), when("Ready")),
    custom(parents=[part(when("Accepted", "False", observedGeneration=1)), part(when("Accepted"))]),
    custom(when("Drifted", "False"), when("Paused", "False"), when("LiveMigratable", "False", "DisksNotShared")),
    custom(when("Available"), when("Advertised", "False", "Pending")),
    custom(when("Running", reason="Successful", message="Awaiting next reconciliation")),
    custom(when("Ready", observedGeneration=2), phase="pending"),
    custom(when("Available"), phase="Created"),
    custom(phase="Created", ready=True),
    custom(of="operators.coreos.com/Subscription", installedCSV="a.v1", state="UpgradePending"),
]
PENDING = [
    (custom(when("Programmed", "Unknown")), "Programmed is Unknown"),
    (custom(when("DatabaseReady", "False")), "DatabaseReady is False"),
    (custom(when("NodesUpToDate", "False")), "NodesUpToDate is False"),
    (custom(when("NotReady")), "NotReady is True"),
    (custom(when("Ready"), when("Synced", "False")), "Synced is False"),
    (custom(when("Ready"), when("Degraded")), "Degraded is True"),
    (custom(when("Ready", **EARLY), when("InstallFailed", **LATE)), "InstallFailed is True"),
    (custom(when("Ready", **EARLY), when("Ready", "False", **LATE)), "Ready is False"),
    (custom(when("Available"), when("Progressing", "False", "ProgressDeadlineExceeded")), "Progressing is False"),
    (custom(when("Accepted", observedGeneration=1)), "latest change"),
    (custom(parents=[part(when("Accepted")), part(when("ResolvedRefs", "False"))]), "/status/parents/1, ResolvedRefs"),
    (custom(listeners=[part(when("Conflicted"))]), "/status/listeners/0, Conflicted"),
    (custom(conditions={"Ready": {"status": False}}), "Ready is False"),
    (custom(phase="Failed"), '/status/phase is "Failed"'),
    (custom(when("Ready"), state="NOT_READY"), '/status/state is "NOT_READY"'),
    (custom(phase="Waiting for the members to be ready"), "/status/phase"),
    (custom(database={"health": "red"}), '/status/database/health is "red"'),
    (custom(ready=False), "/status/ready is false"),
    (custom(ready="1/3"), "/status/ready"),
    (custom(errorMessage="no quota"), "no quota"),
    (custom(readyReplicas=1, replicas=1, spec={"replicas": 3}), "/status/readyReplicas is 1, of 3"),
    (custom(readyMembers=1, members=3), "/status/readyMembers is 1, of 3"),
    (custom(when("Advertised", "False")), "Advertised is False"),
    (custom(when("Shiny"), when("Polish", "False", "PolishError")), "Polish is False"),
    (custom(when("Complete", reason="JobFailed")), "JobFailed"),
    (custom(when("Ready"), when("Fallback")), "Fallback is True"),
    (custom(when("Running", reason="Running", message="Running reconciliation")), "Running reconciliation"),
    (custom(when("Launched"), when("Registered")), "Registered is True, which is only a first step"),
    (custom(phase="Created"), '/status/phase is "Created", which is only a first step'),
    (custom(jobStatus="JobCreated"), "only a first step"),
    (custom(when("Synced"), atProvider={}), "no Ready condition yet"),
    (custom(syncStatus="OutOfSync"), "/status/syncStatus"),
    (custom(errMsg="no route"), "no route"),
    (custom(noMatchingInstances=True), "/status/noMatchingInstances"),
    (custom(tasksReady="0/1"), "/status/tasksReady"),
    (custom(of="argoproj.io/Workflow", phase="Running"), "Running"),
    (custom(of="operators.coreos.com/Subscription"), "/status/installedCSV is not set"),
    (custom(of="cluster.x-k8s.io/MachineHealthCheck", currentHealthy=1, expectedMachines=2), "is 1, of 2"),
]


@pytest.mark.parametrize("body", READY)
def test_a_status_with_no_clear_sign_of_trouble_is_ready(body):
    verdict = judge(body, Facts())
    assert verdict.status is Status.READY, verdict.reason


@pytest.mark.parametrize(("body", "reason"), PENDING)
def test_a_clear_sign_is_pending_and_is_quoted(body, reason):
    verdict = judge(body, Facts())
    assert verdict.status is Status.PENDING
    assert reason in verdict.reason


def test_only_the_table_knows_that_a_phase_is_final():
    body = custom(of="velero.io/Restore", phase="Failed")
    assert judge(body, Facts()).status is Status.FAILED
    assert judge(body, Facts(), use_known_kinds=False).status is Status.PENDING


def test_an_oci_helm_repository_is_ready_without_the_promised_condition():
    for kind, status in (("oci", Status.READY), ("default", Status.PENDING)):
        body = custom(of="source.toolkit.fluxcd.io/HelmRepository", spec={"type": kind})
        assert judge(body, Facts(promises_ready=True)).status is status


def test_a_kind_with_an_optional_controller_is_judged_only_by_what_it_says():
    for conditions, status in (([], Status.READY), ([when("Ready", "False")], Status.PENDING)):
        body = custom(*conditions, of="networking.internal.knative.dev/Certificate")
        assert judge(body, Facts(promises_ready=True)).status is status


def test_a_suspended_job_does_not_pass_for_a_hook_that_has_run():
    body = custom(of="batch/Job", spec={"suspend": True})
    assert (judge(body, Facts()).status, judge_hook(body, Facts()).status) == (Status.READY, Status.PENDING)


def test_a_status_of_any_shape_is_judged_and_never_fails_early():
    chance = random.Random(1)
    keys = [
        "conditions",
        "type",
        "status",
        "reason",
        "phase",
        "parents",
        "ready",
        "replicas",
        "readyReplicas",
        "observedGeneration",
        "size",
    ]
    leaves = [None, True, 0, 3, 1.5, "", "Ready", "True", "False", "Failed", "Progressing", "1/2"]

    def anything(depth):
        shape = chance.randrange(4) if depth else 0
        if shape == 1:
            return [anything(depth - 1) for _ in range(2)]
        return {key: anything(depth - 1) for key in chance.sample(keys, 4)} if shape else chance.choice(leaves)

    bodies = ({**custom(spec=anything(2)), "status": anything(4)} for _ in range(1500))
    assert {judge(body, Facts()).status for body in bodies} == {Status.READY, Status.PENDING}


@pytest.mark.upstream
@pytest.mark.parametrize(("use_known_kinds", "caught", "held_up"), [(True, 0.94, 0.02), (False, 0.92, 0.04)])
def test_labelled_resources_of_real_operators(use_known_kinds, caught, held_up):
    result = score(read_samples(*readiness_samples()), use_known_kinds=use_known_kinds)
    assert result.caught >= caught
    assert result.held_up <= held_up


@pytest.mark.parametrize("name", ["Accepted", "Polish"])
def test_the_default_status_of_a_crd_is_pending_in_its_own_words(name):
    never = {"lastTransitionTime": "1970-01-01T00:00:00Z", "message": "Waiting for controller"}
    verdict = judge(custom(when(name, "Unknown", **never)), Facts(age=60, has_status_subresource=True))
    assert verdict[:2] == (Status.PENDING, f"{name} is Unknown: Waiting for controller")
    assert judge(custom(when(name, **LATE)), Facts()).status is Status.READY


@pytest.mark.parametrize("status", [None, {"conditions": []}, {"parents": [], "phase": "", "address": {}}], ids=str)
def test_a_status_of_empty_values_counts_as_no_status(status):
    young, old = (Facts(age=age, has_status_subresource=True) for age in (1, 60))
    body = {**custom(), "status": status}
    assert (judge(body, young).status, judge(body, old).status) == (Status.PENDING, Status.READY)
    assert judge(custom(count=0), young).status is Status.READY
