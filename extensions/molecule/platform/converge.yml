---
- name: Bootstrap
  ansible.builtin.import_playbook: slipway.k8s.bootstrap
