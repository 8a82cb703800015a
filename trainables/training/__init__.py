"""How does a run train? Its rows' preparation, the loop, and the model that it leaves."""
