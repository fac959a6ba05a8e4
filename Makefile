PYTHON ?= python3
VENV := .venv
DOCS_VENV := .build/docs-venv
COLLECTION := .build/collections/ansible_collections/slipway/k8s
# Each worker runs clusters of its own. It waits for them part of the time, so three keep two cores busy.
WORKERS ?= 3
MARKERS ?= not exhaustive
LONG := slow or real_node or helm3
# The longest tests come first, so that no worker is left alone with one at the end.
TESTS := tests/compatibility tests/scenarios tests/integration tests/unit

export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.build/collections
export PYTHONPATH := $(CURDIR)/tests:$(ANSIBLE_COLLECTIONS_PATH)
# Container images often set it. Each of the many runs of ansible-playbook would then compile the engine anew.
unexport PYTHONDONTWRITEBYTECODE

BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n $(WORKERS) --dist loadgroup

.PHONY: help setup demo sandbox test matrix unit lint exhaustive docs schema dist bench charts readiness clean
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

test: lint  ## Run lint, the unit tests, the tests that share a cluster, and one molecule scenario
	$(PYTEST) -m "not ($(LONG) or versions) and $(MARKERS)" $(TESTS)

# The tests that are marked `versions` run within tests/compatibility, once at each end of the supported range.
matrix: setup $(DOCS_VENV)/.installed  ## Run the rest: version ends, sanity, the package, Helm 3, real nodes, old releases
	$(PYTEST) -m "($(LONG)) and not versions and $(MARKERS)" $(TESTS)

unit: setup  ## Run only the unit tests
	$(PYTEST) tests/unit

# ansible-lint would prefer a release that is installed in ~/.ansible to this checkout.
lint: setup  ## Run ruff, mypy, import-linter and ansible-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	ANSIBLE_HOME=$(CURDIR)/.build/ansible-home $(BIN)/ansible-lint --offline

exhaustive: setup  ## Run the long tests that `test` and `matrix` leave out; do so before a release
	$(PYTEST) -m exhaustive

docs: $(COLLECTION)/galaxy.yml $(DOCS_VENV)/.installed  ## Build the website in .build/site; it needs Python 3.11 or later
	@PATH="$(CURDIR)/$(DOCS_VENV)/bin:$$PATH" python -m tools.site

schema: setup  ## Write docs/addons.schema.json from the argument specs
	$(BIN)/python -m tools.schema

dist: $(VENV)/.installed  ## Build the tarball for Galaxy in dist/; REPOSITORY=URL says where the source is published
	@$(BIN)/python -m tools.dist "$$REPOSITORY" $(or $(DIST),dist)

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

# These tools pin other versions of Ansible's libraries than the tests do.
$(DOCS_VENV)/.installed: tests/requirements/docs.txt
	$(PYTHON) -m venv $(DOCS_VENV)
	$(DOCS_VENV)/bin/python -m pip install --quiet --no-compile --requirement $<
	@touch $@

# Ansible finds a collection only under its own name. Linking the parts avoids a loop back to the checkout.
$(COLLECTION)/galaxy.yml:
	@mkdir -p $(COLLECTION)
	@for part in meta playbooks plugins roles galaxy.yml; do ln -sfn ../../../../../$$part $(COLLECTION)/$$part; done

clean:  ## Remove the virtual environments and build output
	rm -rf $(VENV) .build dist
