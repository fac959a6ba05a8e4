"""The play in docs/after-kubeadm.md, with the upstream manifests that it names."""

import re
import shutil

import pytest
import yaml

from sandbox import After
from support.paths import ROOT, upstream_addon


@pytest.mark.upstream
@pytest.mark.own_cluster
def test_the_play_outlasts_a_late_webhook_and_is_idempotent(playbook, proxy, api):
    [play] = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/after-kubeadm.md").read_text(), re.S)[1])
    play |= {"hosts": "localhost", "become": False, "module_defaults": {}}
    for name in ("flannel", "metallb"):
        shutil.copytree(upstream_addon(name), playbook.directory / "files", dirs_exist_ok=True)
    hooks = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "metallb-webhook-configuration", None)

    def set_failure_policy(policy):
        count = len(api.get(*hooks)["webhooks"])
        api.patch(
            *hooks, [{"op": "add", "path": f"/webhooks/{n}/failurePolicy", "value": policy} for n in range(count)]
        )

    def after_a_refusal(request):
        # Nothing runs on a simulated node, so this stands in for the webhook's first answer.
        if request.status == 500:
            set_failure_policy("Ignore")

    proxy.intercept(lambda request: After(after_a_refusal) if "/ipaddresspools/" in request.path else None)
    playbook.run_file(playbook.write("play.yml", [play]))
    assert any(each.status == 500 for each in proxy.requests)
    assert api.get("metallb.io/v1beta1", "IPAddressPool", "default", "metallb-system")

    again = playbook.run_file("play.yml").results
    changed = [each["name"] for result in again for each in result["objects"] if each.get("action") == "updated"]
    assert changed == ["metallb-webhook-configuration"]
    assert not any(each["changed"] for each in playbook.run_file("play.yml").results)
