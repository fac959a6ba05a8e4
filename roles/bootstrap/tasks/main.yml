---
- name: Bootstrap the cluster
  ansible.builtin.include_tasks: "{{ 'virtualenv.yml' if bootstrap_virtualenv else 'rollout.yml' }}"
