"""Where a step's time goes, by kind of operation."""

import re
from collections import Counter
from collections.abc import Callable

from torch import profiler

KINDS = {
    "linear layers": r"::(mm|addmm|_linear_pointwise)$",
    "attention": r"bmm|softmax|attention",
    "optimiser and clipping": r"adamw|::dot$|foreach",
    "GELU": r"gelu",
    "LayerNorm": r"layer_norm",
    "copies, casts and gathers": r"copy|index|::cat$|embedding|fill|zero",
    "other tensor operations": r"^aten::",
}
REST = "Python, autograd and dropout masks"


def shares_of(work: Callable[[], object]) -> dict[str, float]:
    """The profiler's own cost for each operation is in the last share."""
    with profiler.profile() as profile, profiler.record_function("all"):
        work()
    times: Counter[str] = Counter()
    for event in profile.key_averages():
        kind = next((kind for kind, names in KINDS.items() if re.search(names, event.key)), REST)
        times[kind] += event.self_cpu_time_total
    return {kind: times[kind] / times.total() for kind in (*KINDS, REST)}
