"""The Lens of Logic model: LXMERT's pooled output, attended by question type and connective."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from seedwise.trainables.lol.params import Variant
from seedwise.trainables.vqa2.logic import CONNECTIVES
from seedwise.trainables.vqa2.questions import ANSWER_TYPES, type_of


class Inputs(NamedTuple):
    """A batch of questions on images, under the names that `LxmertModel` uses."""

    input_ids: Tensor
    attention_mask: Tensor
    visual_feats: Tensor
    visual_pos: Tensor
    visual_attention_mask: Tensor


class Outputs(NamedTuple):
    """All in float32, also under mixed precision."""

    logits: Tensor  # z, by answer
    answer_types: Tensor  # of each answer, as an index into ANSWER_TYPES
    type_logits: Tensor | None = None  # of variants with question attention
    connective_logits: Tensor | None = None  # of variants with logic attention

    @property
    def log_scores(self) -> Tensor:
        """ln ŷ: each answer's sigmoid, times the probability of its type."""
        log_scores = F.logsigmoid(self.logits)
        if self.type_logits is None:
            return log_scores
        return log_scores + self.type_logits.log_softmax(-1)[:, self.answer_types]


def _mlp(inputs: int, outputs: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, 2 * hidden),
        nn.GELU(),
        nn.LayerNorm(2 * hidden, eps=1e-12),
        nn.Linear(2 * hidden, outputs),
    )


def _branch(inputs: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(_mlp(inputs, hidden, hidden), nn.GELU(), nn.LayerNorm(hidden, eps=1e-12))


class LogicAttention(nn.Module):
    """One branch per connective, each weighted by the belief that the question has it."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.gate = _mlp(hidden, len(CONNECTIVES), hidden)
        self.branches = nn.ModuleList(_branch(hidden, hidden) for _ in CONNECTIVES)
        self.width = (len(CONNECTIVES) + 2) * hidden

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.gate(pooled).float()
        parts = torch.stack([branch(pooled) for branch in self.branches], dim=1)
        parts = logits.sigmoid().unsqueeze(-1) * parts
        return torch.cat([parts.flatten(1), parts.sum(1), parts.prod(1)], dim=-1), logits


class QuestionAttention(nn.Module):
    """One branch per answer type, each weighted by that type's probability."""

    def __init__(self, hidden: int, yes_no_width: int) -> None:
        super().__init__()
        self.gate = _mlp(hidden, len(ANSWER_TYPES), hidden)
        self.yes_no = _branch(yes_no_width, hidden)
        self.number = _branch(hidden, hidden)
        self.other = _branch(hidden, hidden)
        self.width = (len(ANSWER_TYPES) + 1) * hidden

    def forward(self, pooled: Tensor, for_yes_no: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.gate(pooled).float()
        parts = torch.stack([self.yes_no(for_yes_no), self.number(pooled), self.other(pooled)], 1)
        parts = logits.softmax(-1).unsqueeze(-1) * parts
        return torch.cat([parts.flatten(1), parts.sum(1)], dim=-1), logits


class LensOfLogic(nn.Module):
    answer_types: Tensor

    def __init__(
        self, encoder: nn.Module, hidden: int, variant: Variant, answers: Sequence[str]
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.logic = LogicAttention(hidden) if variant in ("latt", "full") else None
        self.question = None
        if variant in ("qatt", "full"):
            self.question = QuestionAttention(hidden, self.logic.width if self.logic else hidden)
        last = self.question or self.logic
        self.merge = _mlp(last.width, hidden, hidden) if last else nn.Identity()
        self.answer = _mlp(hidden, len(answers), hidden)
        types = torch.tensor([ANSWER_TYPES.index(type_of(answer)) for answer in answers])
        self.register_buffer("answer_types", types, persistent=False)

    def forward(self, inputs: Inputs) -> Outputs:
        features = pooled = self.encoder(**inputs._asdict()).pooled_output
        type_logits = connective_logits = None
        if self.logic:
            features, connective_logits = self.logic(pooled)
        if self.question:
            features, type_logits = self.question(pooled, features)
        logits = self.answer(self.merge(features)).float()
        return Outputs(logits, self.answer_types, type_logits, connective_logits)
