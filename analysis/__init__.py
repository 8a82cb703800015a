"""What the results mean: metrics, statistics, tables, figures and the report."""
