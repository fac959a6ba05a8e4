---
release: 1
bootstrap_addons:
  - name: web
    src: [settings.yaml, legacy.yaml, dashboard.yaml]
    template: web.yaml.j2
