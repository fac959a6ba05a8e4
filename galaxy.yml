---
namespace: slipway
name: k8s
version: 2.0.0
readme: README.md
authors:
  - The slipway.k8s contributors
description: Plan, apply and await Kubernetes manifests and Helm charts, and bootstrap clusters from a list of add-ons.
license:
  - GPL-3.0-or-later
tags: [cloud, infrastructure, kubernetes, k8s, helm, bootstrap]
dependencies: {}
build_ignore:
  - .*
  - Makefile
  - pyproject.toml
  - extensions
  - tests
  - tools
  - dist
  - "*.tar.gz"
  - "*/__pycache__"
  - examples/demo/run.sh
  - examples/cluster/files/kube-prometheus
