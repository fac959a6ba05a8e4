---
argument_specs:
  main:
    short_description: Take a cluster from bare to working with a list of add-ons
    description:
      - Waits for the cluster with the role C(slipway.k8s.cluster_ready), whose variables apply too.
      - Then rolls out the add-ons, and prints a table. The fact C(bootstrap_summary) has an entry for each add-on, with the
        keys of RV(slipway.k8s.addons#module:addons). It is not set if the cluster never became ready.
      - With C(tasks_from), the role does what the playbook of that name does. The names are C(teardown), C(drift), C(status),
        C(lock) and C(render).
      - In the list of add-ons, the variable C(bootstrap_dir) is the directory of the file that has the list. For a list in
        C(group_vars) or C(host_vars), it is the directory above that.
    options: &options
      # Raw, because a type error would print the value, and an inline definition may be a Secret.
      bootstrap_addons:
        description: >-
          The list of add-ons. Each takes the options of M(slipway.k8s.apply), and C(name), C(needs), C(wait_for),
          C(patch_existing) and C(enabled).
        type: raw
        default: []
      bootstrap_state:
        description: V(absent) tears the add-ons down in reverse order.
        type: str
        choices: [present, absent]
        default: present
      bootstrap_only:
        description: Run only these add-ons and those that they need. A teardown removes these and those that need them.
        type: list
        elements: str
        default: []
      bootstrap_with_needs:
        description: With V(false), O(bootstrap_only) selects just the add-ons that it names.
        type: bool
        default: true
      bootstrap_addon_defaults:
        description: Options for every add-on, as O(slipway.k8s.addons#module:defaults).
        type: raw
        default: {}
      bootstrap_override:
        description: Options that are laid over each selected add-on for one run, such as C(allow_data_loss) or C(adopt).
        type: raw
        default: {}
        version_added: 2.0.0
      bootstrap_logins:
        description: Logins for chart repositories and registries, as O(slipway.k8s.addons#module:logins).
        type: raw
        default: []
        version_added: 2.0.0
      bootstrap_origin:
        description: Free text, such as a commit or a pipeline's URL, that is recorded with each change and failure.
        type: str
        default: ""
        version_added: 2.0.0
      bootstrap_connection:
        description: Connection options of the modules, such as C(kubeconfig) and C(context).
        type: raw
        default: {}
      bootstrap_report:
        description: A path on the controller for one report on all hosts, or a list of them. Each ends in C(.json) or C(.md).
        type: raw
        default: ""
      bootstrap_report_diffs:
        description: Put the diffs into the report. They show all contents that are not known to be secret.
        type: bool
        default: false
      bootstrap_approved:
        description:
          - The path of the JSON report of a C(--check) run. The run is refused unless that plan has all that it would do.
          - An empty path is an error, so that an unset shell variable cannot turn approval off.
        type: str
      bootstrap_lock:
        description: The path of a lock file on the controller, which has the version and checksum of every download.
        type: str
        default: ""
      bootstrap_lock_update:
        description: For the playbook C(lock), the add-ons to move to the newest version that they allow, or V(all).
        type: list
        elements: str
        default: []
      bootstrap_render_dir:
        description: Where the playbook C(render) writes.
        type: str
        default: rendered
      bootstrap_kube_version:
        description: For the playbook C(render), the version of Kubernetes that charts see.
        type: str
        default: 1.34.0
      bootstrap_api_versions:
        description: For the playbook C(render), more API versions that charts see.
        type: list
        elements: str
        default: []
      bootstrap_cache:
        description: The directory on the controller for downloads that have a checksum. If empty, it is C(~/.cache/slipway.k8s).
        type: str
        default: ""
      bootstrap_virtualenv:
        description: An absolute path on the managed host. If set, the modules run in a virtual environment made there.
        type: str
        default: ""
      bootstrap_virtualenv_packages:
        description: The packages that pip installs into O(bootstrap_virtualenv).
        type: list
        elements: str
        default: ["kubernetes>=28.1.0,!=36.0.0", PyYAML>=5.4.1, urllib3>=1.26.0]
  teardown:
    short_description: Remove the add-ons, whatever bootstrap_state says
    description: The add-ons are removed in the reverse order of their C(needs).
    options: *options
