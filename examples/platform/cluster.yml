---
# From nodes that are NotReady to an app behind an ingress. `make demo REAL=1` takes it through its whole life.
bootstrap_addon_defaults:
  wait_timeout: 120

bootstrap_addons:
  - name: cni
    src: cni
    wait_for:
      - kind: Node
        min_count: 2

  - name: dns
    needs: [cni]
    src: dns

  - name: policy
    needs: [cni]
    namespace: policy
    helm:
      chart: policy

  - name: ingress
    needs: [cni]
    namespace: ingress
    src: traefik

  - name: dask-operator
    needs: [dns]
    namespace: dask
    helm:
      # It comes with the Python package dask-kubernetes.
      chart: "{{ lookup('ansible.builtin.env', 'SANDBOX_DASK_CHART') }}"
      values:
        image:
          tag: 2026.3.0

  - name: analytics
    needs: [dask-operator]
    namespace: analytics
    src: analytics.yaml
    # The operator often leaves a cluster that works at Pending, so its pods are asked instead.
    wait_exclude:
      - kind: DaskCluster
    wait_for:
      - label_selectors: [dask.org/cluster-name=analytics]
        min_count: 2

  - name: shop
    needs: [dns, policy, ingress]
    namespace: shop
    template: shop.yaml.j2
    rollback: true
