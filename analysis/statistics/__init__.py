"""Is a difference more than noise? Intervals, verdicts and the correction for many comparisons."""
