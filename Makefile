PYTHON ?= python3
VENV := .venv
COLLECTION := .build/collections/ansible_collections/slipway/k8s
# Each worker runs clusters of its own. It waits for them part of the time, so three keep two cores busy.
WORKERS ?= 3
MARKERS ?= not exhaustive

export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.build/collections
export PYTHONPATH := $(CURDIR)/tests:$(ANSIBLE_COLLECTIONS_PATH)
# Container images often set it. Each of the many runs of ansible-playbook would then compile the engine anew.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n $(WORKERS) --dist loadgroup

.PHONY: help setup demo sandbox test quick lint pytest exhaustive molecule versions sanity bench charts readiness clean
.NOTPARALLEL:

help:  ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' $(MAKEFILE_LIST)

demo: setup  ## Bootstrap an example on a local cluster, twice; with REAL=1, a whole platform on real nodes
ifdef REAL
	@$(BIN)/python -m sandbox run --real --without-cni -- molecule test --no-command-borders --scenario-name platform
else
	@$(BIN)/python -m sandbox run -- sh examples/demo/run.sh
endif

sandbox: setup  ## Keep a local cluster up and print its kubeconfig; with REAL=1, it has two real nodes
	@$(BIN)/python -m sandbox up $(if $(REAL),--real)

# The longest tests come first, so that no worker is left alone with one at the end.
# Those marked `versions` run within tests/compatibility, once at each end of the supported range.
test: lint  ## Run lint, sanity, molecule, versions and pytest
	$(PYTEST) -m "not versions and $(MARKERS)" tests/compatibility tests/scenarios tests/integration tests/unit

quick: setup  ## Run ruff, mypy, import-linter and the tests that share one cluster
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(PYTEST) -m "not slow and not real_node and not exhaustive"

# ansible-lint would prefer a release that is installed in ~/.ansible to this checkout.
lint: setup  ## Run ruff, mypy, import-linter and ansible-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	ANSIBLE_HOME=$(CURDIR)/.build/ansible-home $(BIN)/ansible-lint --offline

pytest: setup  ## Run the unit and integration tests
	$(PYTEST) -m "$(MARKERS)"

exhaustive: setup  ## Run the long tests that `test` leaves out; do so before a release
	$(PYTEST) -m exhaustive

include tests/molecule.mk tests/compatibility.mk

bench: setup  ## Compare with kubernetes.core and kubectl, and measure `wait`
	$(BIN)/python -m benchmarks $(BENCH)

charts: setup  ## Install, upgrade, compare with Helm, take over and tear down each chart in CHARTS=DIR
	@$(BIN)/python -m real_charts --helm $(or $(HELM),4) "$(CHARTS)"

readiness: setup  ## Score the readiness rules on the labelled resources in SAMPLES="FILE..."
	@$(BIN)/python -m readiness_score $(SAMPLES)

setup: $(VENV)/.installed $(COLLECTION)/galaxy.yml
	@$(BIN)/python -m sandbox install >/dev/null

$(VENV)/.installed: tests/requirements/dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --requirement $<
	@touch $@

# Ansible finds a collection only under its own name. Linking the parts avoids a loop back to the checkout.
$(COLLECTION)/galaxy.yml:
	@mkdir -p $(COLLECTION)
	@for part in meta playbooks plugins roles galaxy.yml; do ln -sfn ../../../../../$$part $(COLLECTION)/$$part; done

clean:  ## Remove the virtual environments and build output
	rm -rf $(VENV) .build
