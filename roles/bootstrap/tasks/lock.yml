---
- name: Add to the lock, and fill the cache
  slipway.k8s.lock:
    addons: "{{ bootstrap_addons }}"
    defaults: "{{ bootstrap_addon_defaults }}"
    lock: "{{ bootstrap_lock }}"
    update: "{{ bootstrap_lock_update }}"
    cache: "{{ bootstrap_cache }}"
