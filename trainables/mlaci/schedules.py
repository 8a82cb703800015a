"""The schedules of λ."""

import math


def lambda_share(schedule: str, progress: float) -> float:
    """The share of λ in force. The ramp is Ganin and Lempitsky's; the delay is half of training."""
    if schedule == "ramp":
        return 2 / (1 + math.exp(-10 * progress)) - 1
    return float(schedule == "constant" or progress >= 0.5)
