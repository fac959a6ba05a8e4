---
- name: Leave the shop one replica, which its budget never lets go
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Scale it down
      slipway.k8s.patch:
        kind: Deployment
        namespace: shop
        name: shop
        merge: {spec: {replicas: 1}}
        wait: true

    - name: Wait until the budget has counted that
      slipway.k8s.wait:
        kind: PodDisruptionBudget
        namespace: shop
        name: shop
        fields: {/status/expectedPods: 1}
