import pytest

from support.approval import approve


@pytest.fixture
def fleet(engine, namespace):
    return engine.but(defaults={"bundle_namespace": namespace, "wait": False})


@pytest.fixture
def plan_file(tmp_path):
    return tmp_path / "plan.json"


@pytest.fixture
def plan(fleet, plan_file):
    return lambda *addons, **options: approve(fleet, plan_file, *addons, **options)


@pytest.fixture
def approved(fleet, plan_file):
    return fleet.but(approved=str(plan_file))


@pytest.fixture
def refusal(approved, proxy):
    """The message of an approved run that fails before any write."""

    def run(*addons, **options):
        proxy.clear()
        result = approved.addons(*addons, fails=True, **options)
        assert (proxy.writes(), result["changed"]) == ([], False)
        return result["msg"]

    return run
