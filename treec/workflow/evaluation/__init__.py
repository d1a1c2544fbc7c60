"""How good a model or a training recipe is. Rows are reduced to a tally, and every figure comes from that."""
