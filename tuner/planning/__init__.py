"""Which runs does this question mean, and what are their keys? It starts nothing and writes nothing."""
