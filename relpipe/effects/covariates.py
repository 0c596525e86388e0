"""The adjustment set, and the columns that stand for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.effects.options import ModelOptions
from relpipe.effects.peers import mean_over_peers
from relpipe.errors import InputError, UnknownNameError
from relpipe.relational.adjustment import find_adjustment_set, objection
from relpipe.relational.model import Model
from relpipe.relational.notation import parse_variable
from relpipe.relational.paths import Path, Variable
from relpipe.stats.columns import compact
from relpipe.stats.transforms import levels_if_few


@dataclass(frozen=True)
class Covariate:
    """A variable, or a summary of a set of its values, as columns with a row for each unit.

    ``plain`` marks what a printed regression holds: own values and peers' means, not higher moments.
    """

    name: str
    values: np.ndarray
    plain: bool = True
    is_summary: bool = False  # of a set of values
    path: Path | None = None  # to the values


def _on_ties_of(data: Dataset, model: Model) -> Model:
    """The model with its paths read on the data's relationships, which may have lost their direction."""
    if model.schema.relationships == data.schema.relationships:
        return model
    dependencies = [str(dependency) for dependency in model.dependencies]
    for name, relationship in data.schema.relationships.items():
        if relationship.symmetric:
            dependencies = [text.replace(f" ~{name},", f" {name},") for text in dependencies]
    unobserved = sorted(map(str, model.unobserved))
    return parse_model(data, ModelOptions(dependencies=dependencies, unobserved=unobserved), item="")


def parse_model(data: Dataset, spec: str | list[str] | ModelOptions | Model, item: str) -> Model:
    """A Model, a list of dependencies, or a mapping that also names ``unobserved`` attributes."""
    if isinstance(spec, Model):
        return _on_ties_of(data, spec)
    if spec == "learned":
        raise InputError("`model: learned` belongs to a study. From Python, give `learn_structure(data).model`.")
    if not isinstance(spec, ModelOptions):
        return Model(data.schema, spec)
    hidden: dict[str, list[str]] = {}
    for text in spec.unobserved:
        owner, _, name = text.rpartition(".")
        hidden.setdefault(owner.strip("[]") or item, []).append(name)
    model = replace(data, truth={"dependencies": spec.dependencies, "unobserved": hidden}).true_model
    assert model is not None
    return model


def named_variables(
    data: Dataset, item: str, peers: Sequence[Path], covariates: Sequence[str], peer_covariates: Sequence[str] | None
) -> tuple[list[Variable], list[Covariate]]:
    """The variables that the options name, and the degrees among them, which are no attribute."""
    variables, degrees = [], []
    for name in covariates:
        try:
            variables.append(parse_variable(data.schema, name, item))
        except UnknownNameError:
            if not name.startswith("degree(") and not name.endswith(".degree"):
                raise
            degrees.append(Covariate(name, data.column(item, name).values[:, None]))
    if stray := [variable for variable in variables if variable.path.base != item]:
        name, owner = stray[0].name, stray[0].path.base
        paths = [path for path in data.schema.paths(item, 4) if path.terminal == owner]
        example = f", as in {Variable(min(paths, key=lambda path: path.hops), name)}" if paths else ""
        raise InputError(f"the covariate {stray[0]} is not seen from {item!r}: give its path from there{example}")
    if peer_covariates and not peers:
        raise InputError("the exposure is a column of the units, so there are no peers for `peer_covariates`")
    own_names = [variable.name for variable in variables if not variable.path.hops]
    for path in peers:
        if peer_covariates is None:
            variables += [Variable(path, name) for name in own_names if name in data.tables[path.terminal]]
        else:
            variables += [parse_variable(data.schema, f"{path}.{name}") for name in peer_covariates]
    return variables, degrees


def from_model(model: Model, treatments: list[Variable], outcome: Variable, extra: list[Variable]) -> list[Variable]:
    """The model's back-door adjustment set, and the ``extra`` covariates if the model allows them."""
    for variable in extra:
        if reason := objection(model, treatments, [outcome], variable):
            raise InputError(f"the model forbids a covariate: {reason}")
    found = find_adjustment_set(model, treatments, outcome)
    if not found:
        raise InputError(f"the effect is not identified in this model: {found}")
    return [*found.variables, *extra]


def summarise(data: Dataset, variables: list[Variable], moments: int, *, predict_unknown: bool) -> list[Covariate]:
    """The columns that stand for the variables: a single value as it is, and a set of values by its summaries.

    With ``predict_unknown`` a mean is over all the peers, as the exposure is, and not only over those with a value.
    """
    covariates = []
    for variable in variables:
        path, values = variable.path, data.matrix(variable)
        if not data.schema.is_many(path):
            covariates.append(Covariate(str(variable), data.skeleton.means(path, values), path=path))
            continue
        means = mean_over_peers(data, path, values) if predict_unknown else data.skeleton.means(path, values)
        covariates.append(Covariate(f"mean of {variable}", means, is_summary=True, path=path))
        is_indicator = values.shape[1] > 1 or levels_if_few(values[:, 0], 2) is not None
        if moments > 1 and not is_indicator:  # the mean of an indicator fixes its whole distribution
            scores = (values[:, 0] - np.nanmean(values)) / np.nanstd(values)  # so that single precision holds them
            summaries = _central_moments(data, path, scores, moments) | _extremes(data, path, scores)
            for name, summary in summaries.items():
                column = compact(summary[:, None])
                covariates.append(Covariate(f"{name} of {variable}", column, plain=False, is_summary=True, path=path))
    return covariates


def _central_moments(data: Dataset, path: Path, centred: np.ndarray, highest: int) -> dict[str, np.ndarray]:
    """The central moments of each terminal set's known values, from the second on, by the binomial theorem."""
    raw_moments = data.skeleton.means(path, np.column_stack([centred**order for order in range(highest + 1)]))
    mean = raw_moments[:, 1]
    moments = {}
    for order in range(2, highest + 1):
        terms = [comb(order, power) * raw_moments[:, power] * (-mean) ** (order - power) for power in range(order + 1)]
        moments[f"moment {order}"] = np.sum(terms, axis=0)
    return moments


def _extremes(data: Dataset, path: Path, values: np.ndarray) -> dict[str, np.ndarray]:
    """The least and the greatest value in each terminal set, or NaN. Sets beyond one relationship are not listed."""
    if path.hops > 2:
        return {}
    sets = data.skeleton.terminal_sets(path)
    is_filled = np.diff(sets.indptr) > 0
    members = values[sets.indices]
    extremes = {}
    for name, reduction in (("minimum", np.fmin), ("maximum", np.fmax)):
        extremes[name] = np.full(len(is_filled), np.nan)
        extremes[name][is_filled] = reduction.reduceat(members, sets.indptr[:-1][is_filled])
    return extremes


def sizes(data: Dataset, paths: Sequence[Path]) -> list[Covariate]:
    """The log of one plus the size of the terminal sets, for each path that reaches several rows.

    Over directed ties between the units, how many name a unit counts as well as how many it names.
    """
    between_units = [path for path in paths if path.hops == 2 and path.terminal == path.base]
    reverses = [path.reverse() for path in between_units if not data.schema.crosses_time(path)]
    sets = [path for path in dict.fromkeys([*paths, *reverses]) if data.schema.is_many(path)]
    return [
        Covariate(f"size of {path}", np.log1p(data.skeleton.counts(path))[:, None], plain=False, is_summary=True)
        for path in sets
    ]
