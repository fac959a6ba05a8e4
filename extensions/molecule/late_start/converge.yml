---
- name: Install an operator and a resource that its webhook must admit
  hosts: localhost
  gather_facts: false
  vars:
    demo: "{{ playbook_dir }}/../../../examples/demo"
    worker_replicas: 1
    bootstrap_addons:
      - name: operator
        namespace: harbour
        src: "{{ demo }}/files/berths.yaml"
        template: ["{{ demo }}/templates/worker.yaml.j2", webhook.yaml.j2]
      - name: berths
        needs: [operator]
        definition:
          apiVersion: harbour.example.org/v1
          kind: Berth
          metadata:
            name: south-quay
            labels: {managed: "true"}
          spec: {metres: 80}
  roles:
    - slipway.k8s.bootstrap
