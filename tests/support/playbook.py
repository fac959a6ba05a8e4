"""Run the real ansible-playbook."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from .paths import COLLECTIONS


@dataclass
class Outcome:
    returncode: int
    stdout: str
    stderr: str
    results: list

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def last(self):
        return self.results[-1]

    @property
    def failure(self):
        """The whole message of the last failure. The roles print it, and fail with a short one."""
        return next(each["msg"] for each in reversed(self.results) if _has_cause(each))

    def named(self, task):
        return next(result for result in self.results if result["task"] == task)


def _has_cause(result):
    if "table" in result:
        # The roles clear its `failed`, and a host that succeeds may finish after one that fails.
        statuses = {row["status"] for row in result["addons"]}
        return result["report"].get("failed") or not statuses.isdisjoint(("failed", "skipped", "drifted", "not ready"))
    return result["failed"] and result.get("msg") != "The cause is printed above."


class Playbook:
    """Works in `directory`, with no settings or credentials from the user's own environment."""

    programs = Path(sys.executable).parent

    def __init__(self, directory, **environment):
        self.directory = directory
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "K8S_", "KUBE"))},
            "HOME": str(directory),
            "XDG_CACHE_HOME": str(directory / ".cache"),
            "PYTHONPATH": "",
            "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS),
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).parent / "callbacks"),
            "ANSIBLE_LOCALHOST_WARNING": "false",
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
            "ANSIBLE_PIPELINING": "true",
            "RESULTS_FILE": str(directory / "results.jsonl"),
            **{name: str(value) for name, value in environment.items()},
        }

    def write(self, name, content):
        """Text, bytes, or data to be written as YAML."""
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, (str, bytes)) else yaml.safe_dump(content, sort_keys=False)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def write_play(self, tasks, **play):
        return self.write("play.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": tasks, **play}])

    def run(self, tasks, *arguments, fails=False, environment=None, **play):
        return self.run_file(self.write_play(tasks, **play), *arguments, fails=fails, environment=environment)

    def run_file(self, playbook, *arguments, fails=False, environment=None):
        return self.finish(self.start(playbook, *arguments, environment=environment), fails=fails)

    def start(self, playbook, *arguments, environment=None, **options):
        """A variable that is None in `environment` is unset."""
        (self.directory / "results.jsonl").write_text("")
        variables = {**self.environment, **(environment or {})}
        return subprocess.Popen(
            [self.programs / "ansible-playbook", playbook, *arguments],
            cwd=self.directory,
            env={name: str(value) for name, value in variables.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def finish(self, process, fails=False):
        try:
            stdout, stderr = process.communicate()
        finally:
            process.kill()
        lines = (self.directory / "results.jsonl").read_text().splitlines()
        outcome = Outcome(process.returncode, stdout, stderr, [json.loads(line) for line in lines])
        assert bool(outcome.returncode) == fails, outcome.output[-6000:]
        assert "Traceback" not in outcome.output, outcome.output[-6000:]
        return outcome
