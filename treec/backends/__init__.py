"""Code generators: each turns a model into the text of one target."""
