"""Settling a learned model's open edges by the direction test."""

from __future__ import annotations

from dataclasses import replace

from relpipe.data.dataset import Dataset
from relpipe.direction.infer import infer_direction
from relpipe.errors import InputError
from relpipe.structure.orientation import Orientations
from relpipe.structure.result import StructureResult


def settle_open_edges(data: Dataset, learned: StructureResult, seed: int) -> StructureResult:
    """Put each open dependency across a ``many`` step to the direction test, given both ends' known causes."""
    skeleton = learned.oriented + learned.unoriented
    arrows = Orientations(one.attributes for one in skeleton)
    for one in learned.oriented:
        arrows.orient(*one.attributes, learned.rules.get(one, ""))
    verdicts = []
    for one in learned.unoriented:
        path, ends = one.cause.path, one.attributes
        if data.schema.is_many(path) or data.schema.is_many(path.reverse()):
            given = [
                other.cause
                for other in learned.oriented
                if other.attributes[1] in ends and other.attributes[0] not in ends
            ]
            try:
                result = infer_direction(data, one.cause, one.effect, given, seed=seed)
            except InputError:  # a category with many levels has no direction test
                continue
            if result.dependency:
                verdicts.append((-result.evidence, ends if result.verdict == "x_causes_y" else ends[::-1]))
    for _, pair in sorted(verdicts):
        arrows.orient(*pair, "direction")
    arrows.propagate()
    return replace(StructureResult.from_arrows(data.schema, skeleton, arrows.rules), details=learned.details)
