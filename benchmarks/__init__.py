"""Time treec beside its peers, in one run and on the same work."""
