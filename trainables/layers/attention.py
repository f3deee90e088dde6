"""An LSTM that looks at an image's map before every step.

    α = softmax over locations of wᵀ·tanh(W_h·h + W_c·C)
    h = LSTM([x; ReLU(W_a·Σ α·C + b)], h)

The tanh covers rows × locations × attention width at each step and is most of the cost. So W_c·C
is computed once, padding is skipped, and the backward pass computes the tanh again in one small
buffer, which is quicker than storing it for every step. As tanh(x) = 2σ(2x) − 1, and a softmax
ignores the constant, the sigmoid, which is several times faster, stands in for it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from seedwise.trainables.layers.linear import Linear, linear, product, weight_gradient
from seedwise.trainables.layers.lstm import Cells, Lstm, State, take
from seedwise.trainables.layers.packing import Packed


def _match(keys: Tensor, queries: Tensor, buffer: Tensor) -> Tensor:
    rows = len(queries)
    return torch.add(keys[:rows], queries[:, None], out=buffer[:rows]).sigmoid_()


class AttendingRecurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, packed: Packed, gates: Tensor, *tensors: Tensor) -> State:
        hidden, cell, keys, maps, w_query, w_score, w_glimpse, bias, w_context, w_hidden = tensors
        ctx.save_for_backward(*tensors)
        ctx.cells = cells = Cells(gates, packed, cell)
        ctx.steps, buffer = [], torch.empty_like(keys)
        for span in packed.spans:
            hidden = hidden[: span.stop - span.start]
            query = product(hidden, w_query)
            alpha = (_match(keys, query, buffer) @ w_score).softmax(1)
            pooled = torch.bmm(alpha[:, None], maps[: len(hidden)])[:, 0]
            glimpse = product(pooled, w_glimpse).add_(bias).relu_()
            cells.gates[span].add_(product(glimpse, w_context)).add_(product(hidden, w_hidden))
            ctx.steps.append((query, alpha, pooled, glimpse))
            hidden = cells.advance(span)
        return cells.outputs()

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor, d_cells: Tensor) -> tuple[Tensor | None, ...]:
        first, _, keys, maps, w_query, w_score, w_glimpse, _, w_context, w_hidden = (
            ctx.saved_tensors
        )
        cells, (queries, alphas, pooled, glimpses) = (
            ctx.cells,
            map(torch.cat, zip(*ctx.steps, strict=True)),
        )
        cells.turn(d_hidden, d_cells)
        d_queries, d_glimpses = torch.empty_like(queries), torch.empty_like(glimpses)
        d_keys, d_score = torch.zeros_like(keys), torch.zeros_like(w_score)
        buffer, carried = torch.empty_like(keys), None
        for span in reversed(cells.packed.spans):
            d_gates, alpha = cells.retreat(span, carried), alphas[span]
            d_glimpses[span] = product(d_gates, w_context.T) * (glimpses[span] > 0)
            d_pooled = product(d_glimpses[span], w_glimpse.T)
            d_alpha = torch.bmm(d_pooled[:, None], maps[: len(alpha)].mT)[:, 0]
            d_logits = alpha * (d_alpha - (alpha * d_alpha).sum(1, keepdim=True))
            match = _match(keys, queries[span], buffer)
            d_score.addmv_(match.flatten(0, 1).T, d_logits.flatten())
            slope = match.addcmul_(match, match, value=-1)
            d_keys[: len(alpha)].addcmul_(slope, d_logits[..., None])
            d_queries[span] = torch.bmm(d_logits[:, None], slope)[:, 0] * w_score
            carried = product(d_gates, w_hidden.T) + product(d_queries[span], w_query.T)
        earlier = cells.before(first, cells.hidden)
        return (
            None,
            cells.d_gates,
            carried,
            cells.d_cell,
            d_keys.mul_(w_score),
            None,  # the backbone is frozen
            weight_gradient(d_queries, earlier),
            d_score,
            weight_gradient(d_glimpses, pooled),
            d_glimpses.sum(0),
            weight_gradient(cells.d_gates, glimpses),
            weight_gradient(cells.d_gates, earlier),
        )


class AttentionLstm(nn.Module):
    def __init__(self, width: int, channels: int, attention_width: int) -> None:
        super().__init__()
        self.lstm = Lstm(width, context_width=attention_width)
        self.key = Linear(channels, attention_width, bias=False)
        self.query = Linear(width, attention_width, bias=False)
        self.score = Linear(attention_width, 1, bias=False)
        self.glimpse = Linear(channels, attention_width)

    def keys(self, maps: Tensor) -> Tensor:
        return linear(maps, 2 * self.key.weight)

    def forward(
        self, packed: Packed, gates: Tensor, state: State, keys: Tensor, maps: Tensor
    ) -> State:
        """Each row's final state. `state`, `keys` and `maps` list the rows in `packed.order`.

        `gates` is the tokens' share at each position, from `lstm.project_tokens`.
        """
        hidden, cells = AttendingRecurrence.apply(
            packed,
            gates,
            *state,
            keys,
            maps,
            2 * self.query.weight,
            2 * self.score.weight[0],
            self.glimpse.weight,
            self.glimpse.bias,
            self.lstm.context_weight,
            self.lstm.hidden_weight,
        )
        return take(hidden, packed.last), take(cells, packed.last)
