---
- name: Tear down
  ansible.builtin.import_playbook: slipway.k8s.teardown
