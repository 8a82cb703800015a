"""The columns that a baseline's training rows have beside the system's own."""

# Numbers from 0. A row's group is its condition and category; its slice is the same without the label.
GROUP, SLICE = "baseline_group", "baseline_slice"
# [rows, classes]: the probabilities that the first stage, or the bias model, gives.
EARLIER = "baseline_earlier"
# A stored probability has six decimals, so a 0 stands for at most this.
LEAST_PROBABILITY = 5e-7
