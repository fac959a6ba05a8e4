---
- name: Run the gateway
  slipway.k8s.apply:
    template: gateway.yaml.j2
    bundle: gateway
    prune: true
    wait: true
    wait_timeout: "{{ tenants_timeout }}"

- name: Onboard and upgrade the tenants
  ansible.builtin.include_tasks: tenant.yml
  loop: "{{ tenants_active }}"
  loop_control:
    loop_var: tenant
    label: "{{ tenant.name }}"

# The bundle's record says what to delete, so this needs no manifests.
- name: Offboard the tenants that have left
  slipway.k8s.apply:
    bundle: tenant-{{ item }}
    state: absent
    wait: true
    wait_timeout: "{{ tenants_timeout }}"
  loop: "{{ tenants_offboarded }}"
  notify: Restart the gateway
