---
- name: Add to the lock, and fill the cache
  slipway.k8s.lock:
    addons: "{{ bootstrap_addons }}"
    defaults: "{{ bootstrap_addon_defaults }}"
    override: "{{ bootstrap_override }}"
    logins: "{{ bootstrap_logins }}"
    only: "{{ bootstrap_only }}"
    with_needs: "{{ bootstrap_with_needs }}"
    lock: "{{ bootstrap_lock }}"
    update: "{{ bootstrap_lock_update }}"
    cache: "{{ bootstrap_cache }}"
