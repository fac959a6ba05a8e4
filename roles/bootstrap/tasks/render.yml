---
- name: Write the manifests and the list of images
  slipway.k8s.render_addons:
    addons: "{{ bootstrap_addons }}"
    defaults: "{{ bootstrap_addon_defaults }}"
    override: "{{ bootstrap_override }}"
    logins: "{{ bootstrap_logins }}"
    only: "{{ bootstrap_only }}"
    with_needs: "{{ bootstrap_with_needs }}"
    lock: "{{ bootstrap_lock }}"
    cache: "{{ bootstrap_cache }}"
    dest: "{{ bootstrap_render_dir }}"
    kube_version: "{{ bootstrap_kube_version }}"
    api_versions: "{{ bootstrap_api_versions }}"
