---
bootstrap_wanted_state: "{{ 'absent' if bootstrap_teardown | default(false) else bootstrap_state }}"
