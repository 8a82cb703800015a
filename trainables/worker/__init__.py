"""How does a run reach a worker and come back? Jobs, staging, and the Ray Tune trainable."""
