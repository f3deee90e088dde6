"""A one-layer LSTM that equals `nn.LSTM` and does each piece of work once.

Its input is a token's embedding and, optionally, a context vector. The gates are linear in both,
so each distinct token and each context is projected once, before the loop over steps. The weight
gradient of all steps is one product after that loop.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from seedwise.trainables.layers.linear import linear, product, weight_gradient
from seedwise.trainables.layers.packing import Packed

State = tuple[Tensor, Tensor]  # hidden and cell


def take(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]`, with a gradient that is quick on a CPU."""
    return embedding(rows, table)


class Cells:
    """The LSTM's element-wise arithmetic at every position, forwards and backwards, by hand."""

    def __init__(self, gates: Tensor, packed: Packed, cell: Tensor) -> None:
        self.packed, self.first_cell, self.cell = packed, cell, cell
        self.gates = gates.clone()
        self.cells, self.squashed, self.hidden = (
            cell.new_empty(len(gates), cell.shape[1]) for _ in range(3)
        )

    def advance(self, span: slice) -> Tensor:
        """Turns one step's gates, which the caller has completed, into its hidden state."""
        enter, keep, new, show = self.gates[span].chunk(4, 1)
        self.cell = torch.mul(keep.sigmoid_(), self.cell[: len(keep)], out=self.cells[span])
        self.cell.addcmul_(enter.sigmoid_(), new.tanh_())
        squashed = torch.tanh(self.cell, out=self.squashed[span])
        return torch.mul(show.sigmoid_(), squashed, out=self.hidden[span])

    def outputs(self) -> State:
        # Aliases, since an output that autograd's `ctx` holds forms a cycle and is never freed.
        return self.hidden.detach(), self.cells.detach()

    def before(self, first: Tensor, values: Tensor) -> Tensor:
        """At each position, the value of one step earlier."""
        return torch.cat([first, values.index_select(0, self.packed.earlier)])

    def turn(self, d_hidden: Tensor, d_cells: Tensor) -> None:
        """Takes the outputs' gradients, and computes the slopes of all steps at once."""
        self.d_hidden, self.d_cells = d_hidden.clone(), d_cells
        enter, self.keep, new, show = self.gates.chunk(4, 1)
        self.d_gates = torch.addcmul(self.gates, self.gates, self.gates, value=-1)
        d_enter, d_keep, d_new, d_show = self.d_gates.chunk(4, 1)
        d_enter.mul_(new)
        d_keep.mul_(self.before(self.first_cell, self.cells))
        torch.addcmul(enter, enter * new, new, value=-1, out=d_new)
        d_show.mul_(self.squashed)
        self.cell_slope = torch.addcmul(show, self.hidden, self.squashed, value=-1)
        self.d_cell = torch.zeros_like(self.first_cell)

    def retreat(self, span: slice, carried: Tensor | None) -> Tensor:
        """One step's gradient at the gates, given what the next step passes to its hidden state."""
        d_hidden = self.d_hidden[span]
        if carried is not None:
            d_hidden[: len(carried)].add_(carried)
        d_cell = self.d_cell[: len(d_hidden)].add_(self.d_cells[span])
        d_cell.addcmul_(d_hidden, self.cell_slope[span])
        d_gates = self.d_gates[span]
        by_gate = d_gates.view(len(d_gates), 4, -1)
        by_gate[:, :3].mul_(d_cell[:, None])
        by_gate[:, 3].mul_(d_hidden)
        d_cell.mul_(self.keep[span])
        return d_gates


class Recurrence(torch.autograd.Function):
    """The hidden and cell states at every position. A first state of None stands for zeros."""

    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, weight: Tensor, hidden: Any, cell: Any, packed: Packed
    ) -> State:
        if cell is None:
            cell = gates.new_zeros(len(packed.order), weight.shape[1])
        ctx.save_for_backward(weight, hidden)
        ctx.cells = cells = Cells(gates, packed, cell)
        for span in packed.spans:
            if hidden is not None:
                cells.gates[span].add_(product(hidden[: span.stop - span.start], weight))
            hidden = cells.advance(span)
        return cells.outputs()

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor, d_cells: Tensor) -> tuple[Tensor | None, ...]:
        (weight, first), cells = ctx.saved_tensors, ctx.cells
        cells.turn(d_hidden, d_cells)
        carried = None
        for span in reversed(cells.packed.spans):
            d_gates = cells.retreat(span, carried)
            needed = span.start > 0 or first is not None
            carried = product(d_gates, weight.T) if needed else None
        if first is None:
            earlier = cells.hidden.index_select(0, cells.packed.earlier)
            d_weight = weight_gradient(cells.d_gates[len(d_gates) :], earlier)
            return cells.d_gates, d_weight, None, None, None
        d_weight = weight_gradient(cells.d_gates, cells.before(first, cells.hidden))
        return cells.d_gates, d_weight, carried, cells.d_cell, None


class Lstm(nn.Module):
    def __init__(self, width: int, context_width: int = 0) -> None:
        super().__init__()

        def weight(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-(width**-0.5), width**-0.5))

        self.token_weight = weight(4 * width, width)
        self.hidden_weight = weight(4 * width, width)
        # Two biases, as in nn.LSTM: Adam moves each, so their sum learns twice as fast as one.
        self.biases = weight(2, 4 * width)
        if context_width:
            self.context_weight = weight(4 * width, context_width)

    def project_tokens(self, embedded: Tensor) -> Tensor:
        return linear(embedded, self.token_weight, self.biases.sum(0))

    def project_context(self, context: Tensor) -> Tensor:
        return linear(context, self.context_weight)

    def forward(
        self,
        packed: Packed,
        embedded: Tensor,
        context: Tensor | None = None,
        state: State | None = None,
    ) -> tuple[Tensor, State]:
        """The hidden state at every position, and each row's state at its last token.

        `embedded` has a row for each of `packed.distinct`. `context` comes from `project_context`.
        """
        gates = take(self.project_tokens(embedded), packed.tokens)
        if context is not None:
            gates += take(context, packed.rows)
        first = [take(part, packed.order) for part in state] if state else [None, None]
        hidden, cells = Recurrence.apply(gates, self.hidden_weight, *first, packed)
        return hidden, (take(hidden, packed.last), take(cells, packed.last))
