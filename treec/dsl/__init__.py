"""A model as text: the rules language and the JSON form."""
