---
_bootstrap_state: "{{ bootstrap_state }}"
_bootstrap_playbook: "{{ 'teardown' if _bootstrap_state == 'absent' else 'bootstrap' }}"
_bootstrap_tasks: "{{ 'virtualenv.yml' if bootstrap_virtualenv else 'rollout.yml' }}"
_bootstrap_reports_json: "{{ [bootstrap_report] | flatten | select('search', '[.]json$') | list | length > 0 }}"
bootstrap_dir: "{{ lookup('slipway.k8s.directory_of', 'bootstrap_addons') }}"
