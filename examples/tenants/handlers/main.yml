---
# The gateway looks for tenants only when it starts.
- name: Restart the gateway
  slipway.k8s.patch:
    kind: Deployment
    namespace: gateway
    name: gateway
    restart: true
    wait: true
    wait_timeout: "{{ tenants_timeout }}"
  # In check mode, a new cluster has no gateway to restart.
  when: not ansible_check_mode
