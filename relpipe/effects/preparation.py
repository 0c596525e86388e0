"""From a dataset and a question to a problem: the units in use, their exposures, and the adjustment set."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from relpipe.data.dataset import Dataset
from relpipe.data.lasting import with_lasting
from relpipe.effects import covariates as adjustment
from relpipe.effects import isolated, periods, positivity
from relpipe.effects.assignments import SettingBuilder
from relpipe.effects.coding import Coding
from relpipe.effects.estimands import Doses, standard_contrasts
from relpipe.effects.exposure import Exposure, among_covariates, parse_exposures, peers_path, side_by_side
from relpipe.effects.options import EffectsOptions
from relpipe.effects.other_ties import as_observed
from relpipe.effects.problem import Problem
from relpipe.effects.reflection import refuse_peers_outcome
from relpipe.effects.sample import Sample
from relpipe.effects.shared_column import group_notes
from relpipe.effects.sides import Sides
from relpipe.errors import InputError
from relpipe.relational.notation import parse_variable
from relpipe.relational.paths import Variable
from relpipe.relational.periods import is_future, is_past
from relpipe.stats.transforms import is_constant, numbered


def prepare(
    data: Dataset, question: EffectsOptions, *, plain: bool, adjusted: bool, within: np.ndarray | None = None
) -> Problem:
    """``plain`` keeps only own values and means, and complete cases. Without ``adjusted`` no covariate is used.

    ``within`` marks a group of the units in use. Its problem has none of the notes on how those were chosen.
    """
    with_every_tie, data = data, as_observed(data, question)
    outcome, treatment = _outcome_and_treatment(data, question)
    item = outcome.path.base
    coding = Coding(data.tables[treatment.path.terminal][treatment.name], treatment, question.levels)
    data, question, exposures, exposure_notes = _exposures(data, question, item, coding)
    builder = SettingBuilder(data, item, coding, exposures, question.covariates)
    observed = builder.observed()

    predict_unknown = not plain or bool(builder.notes(np.ones(len(observed.own), dtype=bool)))
    variables, covariates = _adjustment(data, question, treatment, outcome, exposures, predict_unknown)
    if not adjusted:
        variables, covariates = [], []
    covariates = [covariate for covariate in covariates if covariate.plain or not plain]
    covariates = isolated.with_indicators(data, covariates, exposures)
    outcomes = data.tables[item][outcome.name].as_numbers(f"the outcome {outcome}")
    groups = {name: data.column(item, name).values for name in question.fixed_effects if adjusted}
    panel = data.skeleton.panels.get(item)
    if panel:
        groups = {name: values for name, values in groups.items() if name.lower() != panel.time.lower()}
        groups[panel.time] = panel.periods.astype(float)
    clusters = {name: data.column(item, name).values for name in question.cluster}

    sample = Sample(data, item, coding.notes + _unused_options(question, plain=plain, adjusted=adjusted))
    sample.notes += exposure_notes
    sample.keep_population(question.population)
    if panel:
        periods.keep_periods(
            sample, data, outcome, [*(part.variable(treatment.name) for part in exposures), *variables]
        )
    sample.keep_known(str(outcome), outcomes)
    sample.keep_known(str(treatment), observed.own)
    is_undefined = np.isnan(observed.share).any(axis=1) | isolated.in_every_network(exposures)
    sample.leave_out(is_undefined, "exposure undefined, with no peer whose treatment is known")
    for name, column in (groups | clusters).items():
        sample.keep_known(f"[{item}].{name}", column)
    weights = sample.keep_weighted(question.weights)
    if plain:
        for covariate in covariates:
            sample.keep_known(covariate.name, covariate.values[:, 0])
    if within is not None:
        sample.rows, sample.notes = sample.rows & within, []
    rows = sample.final_rows()

    observed = observed.of_rows(rows)
    if is_constant(outcomes[rows]):
        raise InputError(f"the outcome {outcome} is the same for all {rows.sum():,} units")
    builder.require_variation(observed)
    if not rows.all():
        covariates = [replace(covariate, values=covariate.values[rows]) for covariate in covariates]
    violations = positivity.of_treatment(builder, observed.own, covariates)
    violations += positivity.of_exposure(builder, rows, variables, question)
    scale = builder.scale()
    sides = Sides(with_every_tie, builder, rows)
    named_contrasts = sides.contrasts(question.contrasts)
    notes = sample.notes + builder.notes(rows) + sides.notes + isolated.notes(exposures, rows) if within is None else []
    return Problem(
        question=question,
        data=data,
        item=item,
        rows=rows,
        outcome=outcomes[rows],
        assignment=builder.assignment,
        observed=observed,
        exposures=exposures,
        variables=variables,
        covariates=covariates,
        fixed_effects=[numbered(column[rows]) for column in groups.values()],
        clusters=[numbered(column[rows]) for column in clusters.values()],
        weights=None if weights is None else weights[rows],
        contrasts=standard_contrasts(observed, scale) + named_contrasts,
        notes=notes + [violation.cause for violation in violations],
        scale=scale,
        violations=violations,
        panel=panel and periods.of_rows(panel, rows),
    )


def _exposures(
    data: Dataset, question: EffectsOptions, item: str, coding: Coding
) -> tuple[Dataset, EffectsOptions, list[Exposure], list[str]]:
    """The data with any groups added, the question less the covariates that are exposures, the exposures, and notes."""
    grouped, exposures = parse_exposures(data, question, item, coding.treatment)
    moved = among_covariates(grouped, question.covariates, item, coding.treatment, exposures)
    question = question.model_copy(update={"covariates": [name for name in question.covariates if name not in moved]})
    exposures += moved.values()
    if isinstance(coding.scale, Doses):
        are_chosen = question.levels is not None
        exposures = [part if part.column else part.of_doses(coding.scale, are_chosen=are_chosen) for part in exposures]
    exposures = side_by_side(exposures, coding.treatment.name, is_list=isinstance(question.exposure, list))
    notes = [f"The covariate {name} changes with the treatment, so it is taken as one more exposure." for name in moved]
    return grouped, question, exposures, notes + group_notes(data, grouped)


def _unused_options(question: EffectsOptions, *, plain: bool, adjusted: bool) -> list[str]:
    """A note of the options that this method has no use for. They are not refused, as methods share a question."""
    unused = ["moments"] if plain or not adjusted else []
    if not adjusted:
        unused += ["covariates", "peer_covariates", "model", "fixed_effects"]
    given = [f"`{name}`" for name in unused if getattr(question, name) not in ([], EffectsOptions.default(name))]
    return [f"By its definition, this method does not use {' or '.join(given)}."] if given else []


def _outcome_and_treatment(data: Dataset, question: EffectsOptions) -> tuple[Variable, Variable]:
    outcome = parse_variable(data.schema, question.outcome)
    treatment = parse_variable(data.schema, question.treatment, outcome.path.base)
    is_earlier = is_past(data.schema, treatment.path)
    if outcome.path.hops or (outcome.attribute == treatment.attribute and not is_earlier):
        raise InputError(f"the outcome must be a unit's own attribute, and not the treatment, unlike {outcome}")
    return outcome, treatment


def _adjustment(
    data: Dataset,
    question: EffectsOptions,
    treatment: Variable,
    outcome: Variable,
    exposures: list[Exposure],
    predict_unknown: bool,
) -> tuple[list[Variable], list[adjustment.Covariate]]:
    item = outcome.path.base
    peers = [peers_path(data, exposure) for exposure in exposures if exposure.path.hops]
    variables, degrees = adjustment.named_variables(data, item, peers, question.covariates, question.peer_covariates)
    treatments = [treatment] * (treatment.path == outcome.path)
    treatments += [exposure.variable(treatment.name) for exposure in exposures]
    if clash := [variable for variable in variables if variable in (outcome, *treatments)]:
        raise InputError(f"{clash[0]} is the treatment or the outcome, so it cannot be a covariate")
    if question.model is not None:
        variables = adjustment.from_model(
            with_lasting(data, adjustment.parse_model(data, question.model, item)), treatments, outcome, variables
        )
    if later := [variable for variable in (*treatments, *variables) if is_future(data.schema, variable.path)]:
        raise InputError(f"{later[0]} comes after the outcome, so it cannot be a cause of it")
    of_same_period = [variable for variable in (*treatments, *variables) if not is_past(data.schema, variable.path)]
    refuse_peers_outcome(data, outcome, of_same_period)
    variables = sorted(set(variables), key=lambda variable: (variable.path.hops, variable))
    has_sets = any(data.schema.is_many(variable.path) for variable in variables)
    if question.moments != EffectsOptions.default("moments") and question.model is None and not has_sets:
        raise InputError("`moments` sums up the peers' covariates, but there are none")
    paths = [variable.path for variable in variables] + [exposure.path for exposure in exposures]
    return variables, adjustment.summarise(
        data, variables, question.moments, predict_unknown=predict_unknown
    ) + degrees + adjustment.sizes(data, paths)
