"""What this machine's CPU is, read without torch."""

import platform
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path

ZEN_5 = 26
WIDE = 384
CPU = f"cpu ({platform.machine()})"


@dataclass(frozen=True)
class Processor:
    name: str | None = None
    vendor: str = ""
    family: int = 0
    flags: frozenset[str] = frozenset()

    @property
    def has_bf16(self) -> bool:
        # The last is Arm's.
        return bool(self.flags & {"avx512_bf16", "amx_bf16", "bf16"})

    def is_slow_in_mkl(self, width: int) -> bool:
        """MKL uses AVX-512 on Intel's processors alone. Zen 4 runs it in halves, so only wide layers gain."""
        has_unused_units = self.vendor == "AuthenticAMD" and "avx512f" in self.flags
        return has_unused_units and (self.family >= ZEN_5 or width >= WIDE)


def described_by(cpuinfo: str) -> Processor:
    lines = (line.partition(":") for line in takewhile(str.strip, cpuinfo.splitlines()))
    first = {name.strip(): value.strip() for name, _, value in lines}
    flags = first.get("flags", first.get("Features", ""))
    family = int(first.get("cpu family", 0))
    return Processor(first.get("model name"), first.get("vendor_id", ""), family, frozenset(flags.split()))


@cache
def this_processor() -> Processor:
    try:
        return described_by(Path("/proc/cpuinfo").read_text())
    except OSError:
        return Processor()
