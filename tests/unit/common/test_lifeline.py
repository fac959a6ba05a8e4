"""A task ends on a signal, after its clean-up."""

import os
import signal
import subprocess
import sys

PROGRAM = """
import os, signal, threading, time
from ansible_collections.slipway.k8s.plugins.module_utils.common.lifeline import clean_ups, lifeline

def take_signal():
    time.sleep(0.2)
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

clean_ups.add(lambda: print("cleaned up", flush=True))
with lifeline(lambda: False):
    threading.Thread(target=take_signal).start()
    os.read(os.pipe()[0], 1)
"""


def test_a_signal_that_another_thread_takes_ends_a_task_that_is_blocked():
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (-signal.SIGTERM, "cleaned up\n")
