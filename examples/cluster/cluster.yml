---
acme_email: admin@example.org
load_balancer_addresses: 192.0.2.240-192.0.2.250
github: https://raw.githubusercontent.com

# The playbook `lock` writes it. Commit it beside this file.
bootstrap_lock: cluster.lock

bootstrap_addon_defaults:
  # The first run pulls every image.
  wait_timeout: 600

bootstrap_addons:
  - name: cni
    src:
      url: "{{ github }}/flannel-io/flannel/v0.28.9/Documentation/kube-flannel.yml"
      checksum: sha256:e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0
    wait_for:
      - kind: Node

  - name: cert-manager
    needs: [cni]
    namespace: cert-manager
    helm:
      repo: https://charts.jetstack.io
      chart: cert-manager
      version: v1.19.4
      values:
        crds:
          enabled: true

  - name: metallb
    needs: [cni]
    src:
      url: "{{ github }}/metallb/metallb/v0.16.1/config/manifests/metallb-native.yaml"
      checksum: sha256:bf25feebb7582ca7df845efd52ffbc2960d6cbf4cfc972f47fded9f788b67f0b

  - name: addresses
    needs: [metallb]
    namespace: metallb-system
    template: addresses.yaml.j2

  # Its Service is ready once it has one of those addresses.
  - name: ingress
    needs: [addresses]
    namespace: ingress-nginx
    helm:
      repo: https://kubernetes.github.io/ingress-nginx
      chart: ingress-nginx
      version: "~4.15.1"
      release: ingress-nginx
      values:
        controller:
          replicaCount: 2
          service:
            externalTrafficPolicy: Local

  - name: issuer
    needs: [cert-manager, ingress]
    template: issuer.yaml.j2

  # One directory, with its CustomResourceDefinitions and the resources that use them.
  - name: monitoring
    needs: [cni]
    src: kube-prometheus/manifests/
