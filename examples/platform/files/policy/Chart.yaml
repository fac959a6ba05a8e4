---
apiVersion: v2
name: policy
description: OPA as an admission webhook. It refuses the tag `latest`, and spells out an image's registry.
version: 1.0.0
appVersion: 1.17.0
