molecule: setup  ## Run the molecule scenarios
	$(PYTEST) tests/scenarios
