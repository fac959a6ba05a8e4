---
- name: Start a cluster
  ansible.builtin.import_playbook: slipway.k8s.sandbox_create
