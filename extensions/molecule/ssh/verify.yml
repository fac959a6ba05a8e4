---
- name: Verify the managed host and its cluster
  hosts: control-plane
  gather_facts: false
  tasks:
    - name: Look at the library in the virtual environment
      ansible.builtin.find:
        paths: "{{ bootstrap_virtualenv }}/lib"
        patterns: kubernetes-*.dist-info
        file_type: directory
        recurse: true
        depth: 3
      register: library

    - name: It belongs to the user that Ansible became
      ansible.builtin.assert:
        that: library.files | map(attribute='pw_name') | list == ['keeper']

    - name: The host's own Python is still without the libraries, and is told so
      slipway.k8s.wait:
        readyz: true
      register: without
      failed_when: "'Cannot import urllib3 and PyYAML in /run/host/python/bin/python' not in without.msg"

- name: Verify both clusters
  hosts: controller
  gather_facts: false
  tasks:
    - name: Both Deployments have all their replicas
      ansible.builtin.command: kubectl get deployment web worker --namespace shop -o jsonpath={..readyReplicas}
      environment:
        KUBECONFIG: "{{ lookup('env', item) }}"
      loop: [KUBECONFIG, HOST_KUBECONFIG]
      register: replicas
      changed_when: false
      failed_when: replicas.stdout != '2 2'
