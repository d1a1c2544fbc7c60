"""Jobs that combine the layers below."""
