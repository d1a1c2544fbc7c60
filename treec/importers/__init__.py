"""Models from other tools. Each reader resolves its source's quirks, and refuses what rules cannot repeat."""
