---
release: 2
bootstrap_addons:
  - name: web
    src: settings.yaml
    template: web.yaml.j2
  - name: monitoring
    needs: [web]
    src: dashboard.yaml
