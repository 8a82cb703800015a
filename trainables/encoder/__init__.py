"""A Hugging Face encoder as a source of [CLS] features, and its fast paths."""
