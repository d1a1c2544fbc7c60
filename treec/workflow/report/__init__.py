"""One HTML page about a model, for people who will not read its file."""
