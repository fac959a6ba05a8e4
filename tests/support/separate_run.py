"""An `apply` in a process of its own, which a test can stop or kill, and short leases for such tests."""

import json
import os
import subprocess
import sys
import time

from ansible_collections.slipway.k8s.plugins.module_utils.bundles import record_store
from ansible_collections.slipway.k8s.plugins.module_utils.formats import lease

from .engine import Engine
from .paths import COLLECTIONS, ROOT

SHORT_LEASE = [(record_store, "RENEW_SECONDS", 0.5), (record_store, "VALID_SECONDS", 2), (lease, "EXPIRY_SECONDS", 4)]


def start_apply(engine, *, clock_offset=0, **options):
    """Start it with a short lease, and with a clock that is wrong by that many seconds."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(COLLECTIONS), str(ROOT / "tests")])}
    arguments = json.dumps({**engine.defaults, **options}, default=str)
    command = [sys.executable, "-m", "support.separate_run", str(clock_offset), arguments]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def result_of(process):
    return json.loads(process.communicate(timeout=120)[0])


if __name__ == "__main__":
    for module, name, value in SHORT_LEASE:
        setattr(module, name, value)
    true_time = time.time
    time.time = lambda: true_time() + float(sys.argv[1])
    json.dump(Engine(**json.loads(sys.argv[2])).apply(fails=None), sys.stdout)
