"""Programs that build what is published: the package, the website and the JSON Schema."""
