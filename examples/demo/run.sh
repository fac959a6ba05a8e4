#!/bin/sh
# Bootstraps the cluster in KUBECONFIG twice. `make demo` runs this on a throwaway one.
set -eu
export ANSIBLE_LOCALHOST_WARNING=false ANSIBLE_INVENTORY_UNPARSED_WARNING=false ANSIBLE_DISPLAY_SKIPPED_HOSTS=false
# ansible-core 2.19 imports something that the newest cryptography warns about.
export PYTHONWARNINGS="ignore:DSA is deprecated"
cluster="$(dirname "$0")/cluster.yml"

echo "The control plane is real. The node is simulated: pods report that they are ready, but no container runs."
printf '\n=== First run: everything is created and awaited ===\n'
ansible-playbook slipway.k8s.bootstrap -e "@$cluster"
printf '=== Second run: nothing changes ===\n'
ansible-playbook slipway.k8s.bootstrap -e "@$cluster"
printf '=== What is there now, on the simulated node ===\n'
kubectl get berths,deployments,services --namespace shop
