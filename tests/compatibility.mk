sanity: setup  ## Run `ansible-test sanity` on the built collection
	$(BIN)/pytest -q tests/compatibility/test_sanity.py

versions: setup  ## Install and use the collection with the oldest and the newest supported versions
	$(PYTEST) tests/compatibility/test_versions.py
