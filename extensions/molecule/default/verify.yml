---
- name: Verify that everything is there and ready
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Both Deployments have all their replicas
      ansible.builtin.command: kubectl get deployment web worker --namespace shop -o jsonpath={..readyReplicas}
      register: replicas
      changed_when: false
      failed_when: replicas.stdout != '2 2'

    - name: The custom resource is there
      ansible.builtin.command: kubectl get berth north-quay -o jsonpath={.spec.metres}
      register: berth
      changed_when: false
      failed_when: berth.stdout != '120'

    - name: Each add-on has a record
      ansible.builtin.command: kubectl get configmaps --namespace kube-system -o name
      register: records
      changed_when: false
      failed_when: records.stdout_lines | select('search', 'slipway') | list | length != 4
