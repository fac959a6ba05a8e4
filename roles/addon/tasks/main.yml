---
- name: Roll out {{ addon_name }}
  slipway.k8s.addons:
    cluster: "{{ addon_connection }}"
    defaults: "{{ addon_options }}"
    addons:
      - name: "{{ addon_name }}"
        src: "{{ addon_src | default(omit, true) }}"
        template: "{{ addon_template | default(omit, true) }}"
        definition: "{{ addon_definition | default(omit, true) }}"
        kustomize: "{{ addon_kustomize | default(omit, true) }}"
        namespace: "{{ addon_namespace | default(omit, true) }}"
        state: "{{ addon_state }}"
        wait_for: "{{ addon_wait_for }}"
  register: addon_result
