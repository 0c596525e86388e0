"""The ways to complete a learned model that has open edges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from relpipe.errors import LimitError
from relpipe.relational.model import Model
from relpipe.relational.paths import Attribute, Dependency
from relpipe.structure.orientation import Orientations, unshielded_triples
from relpipe.structure.result import StructureResult

MAX_OPEN_PAIRS = 12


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
