---
- name: Edit the cluster by hand, and bootstrap again
  hosts: localhost
  gather_facts: false
  vars_files: [vars/release_1.yml]
  pre_tasks:
    - name: Change a value, delete an object and add a label
      ansible.builtin.command: kubectl {{ item }}
      loop:
        - set image deployment/web app=example.invalid/web:by-hand
        - delete configmap settings
        - label configmap dashboard team=operations
      changed_when: true
  roles:
    - slipway.k8s.bootstrap
  post_tasks:
    - name: Only the changed and the deleted object were written
      ansible.builtin.assert:
        that: bootstrap_summary[0].created == 1 and bootstrap_summary[0].updated == 1

    - name: The value is back
      ansible.builtin.command: kubectl get deployment web -o jsonpath={..image}
      register: image
      changed_when: false
      failed_when: image.stdout != 'example.invalid/web:1'
