"""One module a page: collect input, call core, draw."""
