"""What a structure learner is given: an oracle, candidates, limits, and what the user knows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

from relpipe.errors import InputError
from relpipe.relational.model import Model
from relpipe.relational.notation import parse_dependency, parse_variable
from relpipe.relational.paths import Attribute, Dependency
from relpipe.relational.schema import Schema
from relpipe.structure.oracles import Oracle


class Knowledge:
    """``time_order`` lists attributes, or lists of them, from earliest to latest. Nothing causes an earlier one."""

    def __init__(
        self,
        schema: Schema,
        required: Sequence[str],
        forbidden: Sequence[str],
        time_order: Sequence[str | Sequence[str]],
    ) -> None:
        self.required = set(Model(schema, required).dependencies)
        self.forbidden = {parse_dependency(schema, text) for text in forbidden}
        tiers = [
            [parse_variable(schema, name).attribute for name in ([tier] if isinstance(tier, str) else tier)]
            for tier in time_order
        ]
        self.before: set[tuple[Attribute, Attribute]] = {one.attributes for one in self.required}
        self.before.update(pair for earlier, later in combinations(tiers, 2) for pair in product(earlier, later))
        if clash := sorted(self.required & self.forbidden):
            raise InputError(f"{clash[0]} is both required and forbidden")

    def __bool__(self) -> bool:
        return bool(self.before or self.forbidden)

    def allows(self, dependency: Dependency) -> bool:
        return dependency not in self.forbidden and dependency.attributes[::-1] not in self.before


@dataclass(frozen=True)
class Task:
    oracle: Oracle
    candidates: list[Dependency]
    hop_threshold: int
    depth: int
    knowledge: Knowledge
    truth: Model | None
    stability: int
    seed: int
