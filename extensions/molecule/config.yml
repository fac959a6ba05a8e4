---
# Shared by all scenarios. tests/scenarios/test_molecule.py starts the clusters that each one needs.
prerun: false
