"""Is a difference more than noise? Intervals, planned looks and the correction for many comparisons."""
