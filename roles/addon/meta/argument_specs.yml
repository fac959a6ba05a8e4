---
argument_specs:
  main:
    short_description: Apply one add-on and wait until it is ready
    description:
      - The result of M(slipway.k8s.addons) is registered as C(addon_result).
      - The role also uses C(bootstrap_lock), C(bootstrap_cache), C(bootstrap_logins) and C(bootstrap_origin), if they are set.
    options:
      addon_name:
        description: The add-on's name, and that of its bundle.
        type: str
        required: true
      addon_src:
        description: Files, directories, globs and URLs, as C(src) of M(slipway.k8s.apply).
        type: raw
      addon_template:
        description: Jinja files, as C(template) of M(slipway.k8s.apply).
        type: raw
      addon_definition:
        description: Inline objects, as C(definition) of M(slipway.k8s.apply).
        type: raw
      addon_kustomize:
        description: Directories to build, as C(kustomize) of M(slipway.k8s.apply).
        type: raw
      addon_helm:
        description: A Helm chart, as C(helm) of M(slipway.k8s.apply).
        type: raw
      addon_namespace:
        description: The namespace for objects and waits that name none. By default, it is that of the kubeconfig's context.
        type: str
      addon_state:
        description:
          - V(present) installs or upgrades, V(created) never updates an object, and V(absent) removes the add-on.
          - If not set, the C(state) in O(addon_options), else V(present).
        type: str
      addon_wait_for:
        description: More to wait for. Each item has the options of M(slipway.k8s.wait).
        type: list
        elements: dict
        default: []
      addon_options:
        description:
          - Any other options of M(slipway.k8s.apply). C(wait), C(prune) and C(create_namespace) are on.
          - Also C(patch_existing), a list of options of M(slipway.k8s.patch).
        type: raw
        default: {}
      addon_connection:
        description: Connection options of the modules, such as C(kubeconfig) and C(context).
        type: raw
        default: {}
