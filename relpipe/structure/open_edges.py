"""What a learned model leaves open: settling it by the direction test, and listing the ways to complete it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from relpipe.data.dataset import Dataset
from relpipe.direction.infer import infer_direction
from relpipe.errors import InputError, LimitError
from relpipe.relational.model import Model
from relpipe.relational.paths import Attribute, Dependency
from relpipe.structure.orientation import Orientations, unshielded_triples
from relpipe.structure.result import StructureResult

MAX_OPEN_PAIRS = 12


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


def completions(learned: StructureResult, near: Sequence[Attribute]) -> Iterator[Model]:
    """The acyclic ways to direct the open edges that are connected to ``near``, with the fewest new colliders."""
    reached = set(near)
    for _ in learned.oriented + learned.unoriented:
        reached.update(
            end for one in learned.unoriented if reached.intersection(one.attributes) for end in one.attributes
        )
        reached.update(one.attributes[0] for one in learned.oriented if one.attributes[1] in reached)
    relevant = [one for one in learned.unoriented if one.attributes[0] in reached]
    pairs = sorted({(min(one.attributes), max(one.attributes)) for one in relevant})
    if len(pairs) > MAX_OPEN_PAIRS:
        raise LimitError(
            f"the learned model leaves {len(pairs)} pairs of attributes unoriented, past the limit of "
            f"{MAX_OPEN_PAIRS}. Give a `time_order` under `structure`."
        )
    skeleton = [*learned.oriented, *relevant]
    hops = 2 * max((one.cause.path.hops for one in skeleton), default=0)
    triples = {
        triple.attributes for triple in unshielded_triples(learned.schema, skeleton, hops) if not triple.is_bivariate
    }
    known = {one.attributes for one in learned.oriented}
    found: list[tuple[int, list[Dependency]]] = []
    for choice in product(*((pair, pair[::-1]) for pair in pairs)):
        arrows = Orientations[Attribute]([])
        if all(arrows.orient(*pair, "") for pair in [*known, *choice]):
            colliders = sum((a, b) in arrows.rules and (c, b) in arrows.rules for a, b, c in triples)
            found.append((colliders, [one if one.attributes in arrows.rules else one.reverse() for one in skeleton]))
    fewest = min(colliders for colliders, _ in found)
    return (Model(learned.schema, dependencies) for colliders, dependencies in found if colliders == fewest)
