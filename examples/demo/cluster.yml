---
# ansible-playbook slipway.k8s.bootstrap -e @examples/demo/cluster.yml
worker_replicas: 2

bootstrap_addons:
  - name: berths
    src: berths.yaml

  - name: shop
    src: shop/

  - name: worker
    needs: [berths, shop]
    namespace: shop
    template: worker.yaml.j2
    wait_for:
      - label_selectors: [app=worker]
        min_count: "{{ worker_replicas }}"

  - name: tides
    needs: [shop]
    namespace: shop
    helm:
      chart: tides
      values:
        replicas: 2
