import getpass

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret


@pytest.fixture
def playbook(playbook):
    """For a module Ansible takes ~ from the password file, so it would leave the test's own home."""
    playbook.environment["ANSIBLE_ASYNC_DIR"] = str(playbook.directory / "async")
    playbook.environment["ANSIBLE_REMOTE_TMP"] = str(playbook.directory / "remote")
    return playbook


@pytest.fixture
def apply(namespace):
    """A task that works in the test's namespace. `keywords` are the task's own."""

    def task(name, keywords=None, **options):
        return {"name": name, "slipway.k8s.apply": {"namespace": namespace, **options}, **(keywords or {})}

    return task


@pytest.fixture
def as_module():
    """Keywords that make a task run as a module. Becoming oneself needs no privilege."""
    return {"become": True, "become_method": "su", "become_user": getpass.getuser()}


@pytest.fixture
def encrypt(playbook):
    """Encrypts with a vault password that `playbook` knows, unless given another."""
    playbook.environment["ANSIBLE_VAULT_PASSWORD_FILE"] = str(playbook.write("vault-password", "known"))
    return lambda text, password=b"known": VaultLib().encrypt(text, VaultSecret(password))


@pytest.fixture
def data_of(api, namespace):
    return lambda name: (api.get("v1", "ConfigMap", name, namespace) or {}).get("data")
