---
_bootstrap_state: "{{ bootstrap_state }}"
