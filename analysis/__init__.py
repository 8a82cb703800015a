"""What the results mean: metrics, statistics, tables, figures and the report."""

from analysis.metrics import Counts, Metric

__all__ = ["Counts", "Metric"]
