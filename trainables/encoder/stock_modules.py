"""Tells whether a system's own code has changed a backbone, which a fast path would then pass over."""

from torch import nn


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

    def are_all_of(self, backbone: nn.Module) -> bool:
        return backbone is self._backbone and all(
            type(module) is kind and module._modules == children and is_untouched(module)
            for module, kind, children in self._parts
        )
