---
- name: Read the password, if there is one yet, of {{ tenant.name }}
  slipway.k8s.info:
    kind: Secret
    namespace: tenant-{{ tenant.name }}
    name: database
    decode_secrets: true
  register: tenants_secret
  no_log: true

- name: Apply the tenant {{ tenant.name }}
  slipway.k8s.apply:
    template: tenant.yaml.j2
    namespace: tenant-{{ tenant.name }}
    bundle: tenant-{{ tenant.name }}
    prune: true
    wait: true
    wait_timeout: "{{ tenants_timeout }}"
  vars:
    tenants_password: >-
      {{ tenants_secret.resources[0].stringData.password if tenants_secret.resources
         else lookup('ansible.builtin.password', '/dev/null', chars=['ascii_letters', 'digits']) }}
  notify: Restart the gateway
