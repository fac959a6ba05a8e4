---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Both nodes are ready and take pods
      slipway.k8s.wait:
        kind: Node
        field_selectors: [spec.unschedulable=false]
        min_count: 2
        wait_timeout: 0
