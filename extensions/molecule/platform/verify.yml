---
- name: Verify that the platform works
  hosts: localhost
  gather_facts: false
  tasks:
    # Traefik hears of a ready pod a moment after the API server does.
    - name: A request passes through Traefik
      ansible.builtin.uri:
        url: http://10.200.1.1:30080/
        return_content: true
      register: page
      until: page.content == 'The shop is open.'
      retries: 20
      delay: 1

    - name: The webhook has rewritten the shop's image
      ansible.builtin.command: kubectl get deployment shop --namespace shop -o jsonpath={..image}
      register: image
      changed_when: false
      failed_when: image.stdout != 'docker.io/library/busybox:1'

    - name: Make a user who may only read
      slipway.k8s.apply:
        definition:
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRole
            metadata:
              name: reader
            rules:
              - apiGroups: ["*"]
                resources: ["*"]
                verbs: [get, list]
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRoleBinding
            metadata:
              name: reader
            roleRef:
              apiGroup: rbac.authorization.k8s.io
              kind: ClusterRole
              name: reader
            subjects:
              - kind: User
                name: reader

- name: Look for drift as the administrator
  ansible.builtin.import_playbook: slipway.k8s.drift

- name: Look for drift as that user
  ansible.builtin.import_playbook: slipway.k8s.drift
  vars:
    bootstrap_connection:
      impersonate_user: reader
