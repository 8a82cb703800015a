"""How many seeds a growing study trains between looks. It only saves runs, and no verdict depends on it."""

LEAST_BATCH = 3


def after(seeds: int, most: int) -> int:
    """Three more at first, and later a third more."""
    return min(seeds + max(LEAST_BATCH, seeds // 3) if seeds > 1 else LEAST_BATCH, most)


def batches(first: int, most: int) -> list[int]:
    return [first, *(batches(after(first, most), most) if first < most else [])]
