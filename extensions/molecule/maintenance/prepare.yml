---
- name: Install Traefik and the shop
  hosts: localhost
  gather_facts: false
  roles:
    - role: slipway.k8s.bootstrap
      bootstrap_addons:
        - name: ingress
          namespace: ingress
          src: "{{ project }}/examples/platform/files/traefik"
        - name: shop
          namespace: shop
          template: "{{ project }}/examples/platform/templates/shop.yaml.j2"
