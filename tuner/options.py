"""`run_study`'s signature names this type, so programs may import it from here."""

from tuner.planning.options import Kind

__all__ = ["Kind"]
