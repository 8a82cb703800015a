"""Tells whether a system's own code has changed a backbone, which a fast path would then pass over."""

from torch import nn

from trainables.encoder.seen_embedding import SeenEmbedding


def is_untouched(module: nn.Module) -> bool:
    hooks = (
        module._forward_hooks,
        module._forward_pre_hooks,
        module._backward_hooks,
        module._backward_pre_hooks,
    )
    return not any(hooks) and "forward" not in vars(module)


class StockModules:
    """A backbone's modules, as they are now."""

    def __init__(self, backbone: nn.Module) -> None:
        self._backbone = backbone
        self._parts = [(module, type(module), dict(module._modules)) for module in backbone.modules()]
        # The packed path reads dropout rates at each step, and the decay of our own table.
        self._numbers = [
            (module, name, value)
            for module in backbone.modules()
            if not isinstance(module, SeenEmbedding)
            for name, value in vars(module).items()
            if isinstance(value, float) and "dropout" not in f"{type(module).__name__} {name}".lower()
        ]

    def are_all_of(self, backbone: nn.Module) -> bool:
        are_equal = all(getattr(module, name) == value for module, name, value in self._numbers)
        return (
            are_equal
            and backbone is self._backbone
            and all(
                type(module) is kind and module._modules == children and is_untouched(module)
                for module, kind, children in self._parts
            )
        )
