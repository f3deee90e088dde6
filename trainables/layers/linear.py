"""Matrix products through oneDNN.

Torch sends float32 products to MKL, which leaves AVX-512 unused on AMD processors. oneDNN, which
torch also ships, picks its kernels by instruction set and takes less than half the time there.
"""

from typing import Any

import torch
from torch import Tensor, nn

# The operator is the one that torch.compile emits for a linear layer; it has no public name.
ONEDNN = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512") and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)
# Below this many multiplications, oneDNN's set-up costs more than its kernel saves.
SMALLEST_PRODUCT = 2**21


def suits_onednn(x: Tensor, weight: Tensor) -> bool:
    large = x.numel() * len(weight) >= SMALLEST_PRODUCT
    return ONEDNN and large and x.is_cpu and x.dtype == torch.float32


def product(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T` for matrices, outside autograd."""
    if not suits_onednn(x, weight):
        return x @ weight.T
    return _onednn(x if len(x) <= 32 else _round_up(x, 8), weight)[: len(x)]


def weight_gradient(grad: Tensor, x: Tensor) -> Tensor:
    """`grad.T @ x`: the gradient of `product(x, weight)` at its weight."""
    if not suits_onednn(x, grad.T):
        return grad.T @ x
    return _onednn(_round_up(grad, 32).T, _round_up(x, 32).T)


def _round_up(x: Tensor, multiple: int) -> Tensor:
    """Adds rows of zeros, since oneDNN compiles and keeps up to 4 MB of code for each new shape."""
    missing = -len(x) % multiple
    return torch.cat([x, x.new_zeros(missing, x.shape[1])]) if missing else x


def _onednn(x: Tensor, weight: Tensor) -> Tensor:
    # oneDNN has only a slow reference kernel for a weight with gaps, such as a slice.
    if not weight.T.is_contiguous():
        weight = weight.contiguous()
    return torch.ops.mkldnn._linear_pointwise(x, weight, None, "none", [], "")


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        # Detached, as autograd forbids changing a view that a Function returns in place.
        return product(x, weight).detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        x, weight = ctx.saved_tensors
        for_x, for_weight = ctx.needs_input_grad
        return (
            product(grad, weight.T) if for_x else None,
            weight_gradient(grad, x) if for_weight else None,
        )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not suits_onednn(x, weight):
        return nn.functional.linear(x, weight, bias)
    y = Product.apply(x.reshape(-1, x.shape[-1]), weight).view(*x.shape[:-1], -1)
    return y if bias is None else y + bias


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def use_onednn(model: nn.Module) -> None:
    """Turns the stock linear layers of another library's model into ours. Weights stay."""
    for layer in model.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = Linear
