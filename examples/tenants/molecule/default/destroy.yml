---
- name: Stop the cluster
  ansible.builtin.import_playbook: slipway.k8s.sandbox_destroy
