"""CUDA tensors with shapes, types and devices but no values, on any build of torch."""

from contextlib import contextmanager
from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, unset_fake_temporarily
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

CUDA = torch.device("cuda", 0)


def like(tensor, device):
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)


class _WithoutADriver(TorchFunctionMode):
    """Some methods, such as `to` and indexing, ask for the driver first. They are run on `meta`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        leaves = tree_leaves((args, kwargs))
        if not any(
            isinstance(leaf, FakeTensor) or (type(leaf) is torch.device and leaf == CUDA) for leaf in leaves
        ):
            # Work on the host keeps its values.
            with unset_fake_temporarily():
                return function(*args, **kwargs or {})
        try:
            return function(*args, **kwargs or {})
        except RuntimeError as error:
            if not any(cause in str(error) for cause in ("not linked with support", "NVIDIA driver")):
                raise
        args, kwargs = tree_map_only(torch.Tensor, lambda tensor: like(tensor, "meta"), (args, kwargs or {}))
        args, kwargs = tree_map_only(torch.device, lambda _: torch.device("meta"), (args, kwargs))
        return tree_map_only(torch.Tensor, lambda tensor: like(tensor, CUDA), function(*args, **kwargs))


class OneDevice(TorchDispatchMode):
    """`meta` and fake kernels accept some mixes of devices that CUDA's refuse."""

    ALLOWED = ("aten.index.Tensor", "aten.index_put_.default", "aten.copy_.default", "aten._to_copy.default")

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if str(function) not in self.ALLOWED and len({t.device.type for t in tensors if t.dim()}) > 1:
            raise RuntimeError(f"{function} was given tensors on two devices")
        return function(*args, **kwargs or {})


@contextmanager
def on_fake_cuda(model):
    """Moves the model there for good."""
    with (
        FakeTensorMode(allow_non_fake_inputs=True),
        _WithoutADriver(),
        # Autocast turns itself off where it finds no card.
        mock.patch(
            "torch.amp.autocast_mode.torch.cuda.amp.common.amp_definitely_not_available", lambda: False
        ),
        mock.patch("torch.cuda.is_bf16_supported", lambda *_, **__: True),
        mock.patch.object(torch.Tensor, "pin_memory", lambda tensor: tensor),
        torch.no_grad(),
    ):
        for module in model.modules():
            for held in (module._parameters, module._buffers):
                held.update({name: like(tensor, CUDA) for name, tensor in held.items() if tensor is not None})
        yield model
