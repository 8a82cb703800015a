"""The device that a run computes on."""

import torch

from search_spaces.errors import InputError
from trainables.machine.processor import CPU

# A CPU is fastest while a batch fits its caches, and a GPU waits for the host unless it has more to do.
TOKENS_ON_A_CPU, FEATURES_ON_A_GPU = 2_048, 2**23


def use_device(gpu: bool) -> torch.device:
    """A run that was given a GPU never falls back to the CPU."""
    if not gpu:
        return torch.device("cpu")
    if cause := why_no_gpu():
        raise InputError(f"PyTorch cannot use a GPU here: {cause}")
    # On Hopper, cuDNN's attention builds a plan for each new shape, and nearly every batch has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda")


def why_no_gpu() -> str | None:
    if torch.cuda.is_available():
        return None
    if not (torch.version.cuda or torch.version.hip):
        return f"torch {torch.__version__} is built for the CPU alone. Install a CUDA build."
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return f"torch {torch.__version__} says: {' '.join(str(error).split())}"
    return "no GPU is visible to this process. See CUDA_VISIBLE_DEVICES."


def tokens_per_batch(device: torch.device, width: int) -> int:
    """For inference. It never depends on what is free, so that a run gives the same bits with any share."""
    return TOKENS_ON_A_CPU if device.type == "cpu" else max(TOKENS_ON_A_CPU, FEATURES_ON_A_GPU // width)


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else CPU
