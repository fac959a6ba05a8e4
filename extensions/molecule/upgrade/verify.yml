---
- name: Verify the second release
  hosts: localhost
  gather_facts: false
  tasks:
    - name: The new version is ready, and the old one has no replicas left
      ansible.builtin.command: kubectl get deployment web -o 'jsonpath={..image} {.status.replicas} {..readyReplicas}'
      register: web
      changed_when: false
      failed_when: web.stdout != 'example.invalid/web:2 1 1'

    - name: The dropped object is gone
      ansible.builtin.command: kubectl get configmap settings legacy --ignore-not-found -o name
      register: remaining
      changed_when: false
      failed_when: remaining.stdout != 'configmap/settings'

    - name: The moved object still has the label that someone gave it
      ansible.builtin.command: kubectl get configmap dashboard -o jsonpath={.metadata.labels.team}
      register: team
      changed_when: false
      failed_when: team.stdout != 'operations'
