molecule: setup
