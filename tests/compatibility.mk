versions: setup
sanity: setup
