---
- name: Verify
  hosts: localhost
  gather_facts: false
  module_defaults:
    # Each wait looks once. The role has promised that it is all ready by now.
    slipway.k8s.wait:
      wait_timeout: 0
  tasks:
    - name: The application of acme is ready
      slipway.k8s.wait:
        namespace: tenant-acme
        label_selectors: [app=app]
        min_count: 2

    - name: It still has the version from before the failed migration
      slipway.k8s.wait:
        kind: Deployment
        namespace: tenant-acme
        name: app
        fields:
          /spec/template/spec/containers/*/image: busybox:1.37

    - name: It has its quota
      slipway.k8s.wait:
        kind: ResourceQuota
        namespace: tenant-acme
        name: tenant
        fields:
          /spec/hard/requests.memory: 2048Mi

    - name: It has a password
      slipway.k8s.wait:
        kind: Secret
        namespace: tenant-acme
        name: database
        fields_present: [/data/password]

    - name: The handler has restarted the gateway
      slipway.k8s.wait:
        kind: Deployment
        namespace: gateway
        name: gateway
        fields_present: [/spec/template/metadata/annotations/kubectl.kubernetes.io~1restartedAt]

    - name: Nothing is left of globex
      slipway.k8s.wait:
        kind: Namespace
        name: tenant-globex
        state: absent
