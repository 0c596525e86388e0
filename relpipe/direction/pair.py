"""The two attributes of a question about direction, the path between them, and the answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.errors import InputError
from relpipe.relational.notation import VariableLike, parse_path, parse_variable
from relpipe.relational.paths import Attribute, Dependency, Path, Variable

X_CAUSES_Y, Y_CAUSES_X = "x_causes_y", "y_causes_x"
CONFOUNDED, INDEPENDENT, UNDECIDED = "confounded", "independent", "undecided"


class Finding(NamedTuple):
    verdict: str
    evidence: float = np.nan
    pvalue: float = np.nan
    reason: str = ""
    dependency: Dependency | None = None


@dataclass(frozen=True)
class Pair:
    """``forward`` are the dependencies by which x could cause y, and ``backward`` those by which y could cause x."""

    data: Dataset
    forward: tuple[Dependency, ...]
    backward: tuple[Dependency, ...]
    given: tuple[Variable, ...] = ()

    def values(self, attribute: Attribute) -> np.ndarray:
        matrix = self.data.matrix(Variable(Path(attribute.item), attribute.name))
        if matrix.shape[1] > 1:
            raise InputError(f"direction needs numbers or two values, but {attribute} is text with more")
        return matrix[:, 0]


def parse_pair(data: Dataset, x: VariableLike, y: VariableLike, path: str | None, given: list[VariableLike]) -> Pair:
    schema = data.schema
    second = parse_variable(schema, y)
    first = parse_variable(schema, x, second.path.base)
    if first.attribute == second.attribute or (first.path.hops and second.path.hops):
        raise InputError("x and y must be different attributes, and at most one of them may come with a path")
    if path is not None:
        along = parse_path(schema, path, second.path.terminal)
    elif first.path.hops or second.path.hops:
        along = first.path if first.path.hops else second.path
    else:
        along = schema.only_path(second.path.base, first.path.base, "Say which to follow, as `path`.")
    if along.base != second.path.terminal:
        along = along.reverse()
    if (along.base, along.terminal) != (second.path.terminal, first.path.terminal):
        raise InputError(f"{along} does not join {first.attribute} and {second.attribute}")
    # Between rows of one table either attribute can reach the other along the ties, or against them.
    paths = dict.fromkeys([along, along.reverse()] if along.base == along.terminal else [along])
    forward = tuple(Dependency(Variable(one, first.name), second.name) for one in paths)
    conditions = tuple(sorted({parse_variable(schema, text, along.base) for text in given}))
    if stray := [
        one
        for one in conditions
        if one.path.base not in (along.base, along.terminal) or one.attribute in forward[0].attributes
    ]:
        raise InputError(f"a covariate must be a third attribute, seen from x's or y's table, unlike {stray[0]}")
    return Pair(data, forward, tuple(one.reverse() for one in reversed(forward)), conditions)
