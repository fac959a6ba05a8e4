"""Time whole processes against the sandbox. Run with `make bench`."""
