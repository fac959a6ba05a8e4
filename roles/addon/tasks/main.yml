---
- name: Roll out {{ addon_name }}
  slipway.k8s.addons:
    cluster: "{{ addon_connection }}"
    defaults: "{{ addon_options }}"
    addons:
      - name: "{{ addon_name }}"
        src: "{{ addon_src }}"
        template: "{{ addon_template }}"
        definition: "{{ addon_definition }}"
        kustomize: "{{ addon_kustomize }}"
        helm: "{{ addon_helm }}"
        namespace: "{{ addon_namespace }}"
        state: "{{ addon_state }}"
        wait_for: "{{ addon_wait_for }}"
  register: addon_result
