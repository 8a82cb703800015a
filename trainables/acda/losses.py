"""The contrastive term of acda's hybrid loss."""

import torch


def contrastive_loss(logits: torch.Tensor, labels: torch.Tensor, bundles: torch.Tensor) -> torch.Tensor:
    """Each row competes for its own label with those rows of its bundle that have another one."""
    # [i, j]: the log-probability that row j gives to row i's label.
    claims = logits.log_softmax(-1).index_select(1, labels).T
    rivals = (bundles[:, None] == bundles) & (labels[:, None] != labels)
    rivals.fill_diagonal_(True)
    return (claims.masked_fill(~rivals, -torch.inf).logsumexp(-1) - claims.diagonal()).mean()
