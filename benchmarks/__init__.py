"""Timings. Run them on an idle machine; they compare within one run."""
