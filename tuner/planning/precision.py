"""What `precision=auto` means for a run that gets a CPU. It is in no key, so finished runs stay reused."""

from collections import Counter
from collections.abc import Iterable

from trainables.methods.method import method_of
from trainables.worker.job import AutoOnCpu
from tuner.planning.methods import first_stages
from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.store.records import RunRecord

# In float32. A smaller encoder, such as BERT-Tiny, spends too little of a step in matrix products.
BYTES_FROM_WHICH_BF16_PAYS = 60_000_000
RECORDED: dict[str | None, AutoOnCpu] = {"torch.float32": "fp32", "torch.bfloat16": "bf16"}


class AutoPrecision:
    def __init__(self, plan: Plan, runs: Iterable[Run]) -> None:
        """`runs` are all that the study has asked for so far."""
        self._plan, self._finished = plan, dict[str | None, Counter[AutoOnCpu]]()
        for run in filter(self._is_open, runs):
            for each in [run, *(first for first, _ in first_stages(run, plan.system.layout))]:
                self.follow(each, plan.store.record(plan.keys.of_run(each)))

    def follow(self, run: Run, record: RunRecord | None) -> None:
        """Counts a finished run of this one's model."""
        if found := _precision_of(record):
            self._finished.setdefault(method_of(run.config).checkpoint, Counter())[found] += 1

    def on_cpu(self, run: Run) -> AutoOnCpu:
        """A run goes on in its own precision, and a study in that of its finished runs of the same model."""
        if not self._is_open(run):
            return "fp32"
        if own := _precision_of(self._plan.store.record(self._plan.keys.of_run(run))):
            return own
        finished = self._finished.get(method_of(run.config).checkpoint)
        return finished.most_common(1)[0][0] if finished else "fastest"

    def _is_open(self, run: Run) -> bool:
        config, method = run.config, method_of(run.config)
        has_a_choice = config.precision == "auto" and (
            method.learns or "precision" not in config.inert_fields()
        )
        model = method.checkpoint if has_a_choice else None
        return bool(model and self._plan.inputs.weight_bytes(model) >= BYTES_FROM_WHICH_BF16_PAYS)


def _precision_of(record: RunRecord | None) -> AutoOnCpu | None:
    return RECORDED.get(record.environment.compute_type) if record and record.environment else None
