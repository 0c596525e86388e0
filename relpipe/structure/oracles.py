"""Answers to "is x independent of y given these?", from a model or from data, each computed once."""

from __future__ import annotations

from collections.abc import Mapping

from relpipe.data.dataset import Dataset
from relpipe.data.skeleton import PathLimitError
from relpipe.dependence.features import MIN_ROWS, FeatureCache, TooFewRowsError
from relpipe.dependence.test import METHODS, run_test
from relpipe.errors import choose
from relpipe.relational.abstract import AbstractGroundGraph
from relpipe.relational.model import Model
from relpipe.relational.paths import Dependency, Variable
from relpipe.relational.schema import Schema
from relpipe.relational.separation import METHODS as SEPARATION

Conditions = tuple[Variable, ...]


class Oracle:
    """``sound`` oracles reason about real ground graphs, in which a triple of the abstract graph may not occur."""

    sound = False

    def __init__(self, schema: Schema) -> None:
        self.schema, self.tests = schema, 0

    def separates(self, x: Variable, y: Variable, given: Conditions) -> bool:
        raise NotImplementedError


class MaierOracle(Oracle):
    def __init__(self, model: Model, hop_threshold: int) -> None:
        super().__init__(model.schema)
        self.model, self.hop_threshold = model, hop_threshold
        self.graphs: dict[str, AbstractGroundGraph] = {}
        self.reached: dict[tuple[Variable, Conditions], int] = {}

    def separates(self, x: Variable, y: Variable, given: Conditions) -> bool:
        self.tests += 1
        if (graph := self.graphs.get(y.path.base)) is None:
            graph = self.graphs[y.path.base] = AbstractGroundGraph(self.model, y.path.base, self.hop_threshold)
        if (reached := self.reached.get((y, given))) is None:  # one walk from y answers for every x
            reached = self.reached[y, given] = graph.connected_to(graph.bits([y]), graph.bits(given))
        return not reached >> graph.index[x] & 1


class SoundOracle(Oracle):
    sound = True

    def __init__(self, model: Model) -> None:
        super().__init__(model.schema)
        self.model = model

    def separates(self, x: Variable, y: Variable, given: Conditions) -> bool:
        self.tests += 1
        return bool(SEPARATION["auto"](self.model, [y], [x], list(given), None))


def oracle_of(model: Model, hop_threshold: int) -> Oracle:
    if any(one.ends[0] == one.ends[1] for one in model.schema.relationships.values()):
        return SoundOracle(model)
    return MaierOracle(model, 2 * hop_threshold)


class DataOracle(Oracle):
    """Independent means a p-value above ``alpha``. ``marginals`` holds p-values that are known already."""

    def __init__(
        self, data: Dataset, test: str, alpha: float, seed: int, marginals: Mapping[tuple[str, str], float]
    ) -> None:
        super().__init__(data.schema)
        choose("test", test, METHODS)
        self.features, self.test, self.alpha, self.seed = FeatureCache(data), test, alpha, seed
        self.marginals = marginals
        self.pvalues: dict[tuple[Variable, Variable, Conditions], float] = {}
        self.untested: dict[str, None] = {}

    def pvalue(self, x: Variable, y: Variable, given: Conditions) -> float:
        """A test that cannot be run finds no dependence, and its reason is kept for the result."""
        if (key := (x, y, tuple(sorted(given)))) not in self.pvalues:
            self.tests += 1
            try:
                known = None if given else self.marginals.get((str(x), str(y)))
                self.pvalues[key] = (
                    known or run_test(self.features, x, y, list(given), self.test, seed=self.seed).pvalue
                )
            except (PathLimitError, TooFewRowsError) as error:
                self.pvalues[key], self.untested[str(error)] = 1.0, None
        return self.pvalues[key]

    def screened(self, dependency: Dependency) -> Dependency:
        """The direction in which a candidate is first tested: from its smaller table."""
        sizes = self.features.data.skeleton.sizes
        return min(dependency, dependency.reverse(), key=lambda one: (sizes[one.cause.path.base], one))

    def can_use(self, variable: Variable) -> bool:
        try:
            return bool(self.features[variable].present.sum() >= MIN_ROWS)
        except PathLimitError as error:
            self.untested[str(error)] = None
            return False

    def separates(self, x: Variable, y: Variable, given: Conditions) -> bool:
        return self.pvalue(x, y, given) > self.alpha
