"""Sizes past which a model is refused. Each is far above real use."""

MAX_FILE_BYTES = 512 * 2**20
MAX_BLOCK_DEPTH = 10_000
MAX_CONDITION_DEPTH = 32
MAX_SURROGATES = 20
MAX_CLASSES = 1_000
MAX_COUNT = 1e50  # keeps sums and products of counts, weights and costs finite
