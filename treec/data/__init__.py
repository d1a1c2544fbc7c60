"""Tables in and out: reading files, typing columns, and binding them to a model."""
