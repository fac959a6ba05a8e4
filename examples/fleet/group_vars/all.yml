---
# Each host is a cluster, and has a context of the same name in your kubeconfig.
ansible_connection: local
bootstrap_connection:
  context: "{{ inventory_hostname }}"

bootstrap_lock: fleet.lock
registry: oci://registry.example.org/charts

bootstrap_logins:
  - url: "{{ registry }}"
    username: "{{ lookup('ansible.builtin.env', 'REGISTRY_USERNAME') }}"
    password: "{{ lookup('ansible.builtin.env', 'REGISTRY_PASSWORD') }}"

bootstrap_addon_defaults:
  rollback: true
  helm:
    values:
      global:
        cluster: "{{ inventory_hostname }}"

bootstrap_addons:
  - name: accounts
    namespace: shop
    src:
      - manifests/accounts.yaml
      - secrets/{{ stage }}/mail.yaml

  - name: shop
    needs: [accounts]
    namespace: shop
    helm:
      chart: "{{ registry }}/shop"
      version: ^1.0
      values_files:
        - values/shop.yaml
        - path: values/{{ stage }}/shop.yaml
          optional: true
        - secrets/{{ stage }}/shop-values.yaml
