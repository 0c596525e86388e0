"""The relational back-door criterion (Arbour 2017, definition 8), on the sound search for routes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from relpipe.errors import InputError, LimitError
from relpipe.relational.model import Model
from relpipe.relational.notation import parse_variables
from relpipe.relational.paths import Variable
from relpipe.relational.routes import DOWN, UP, Route, RouteSearch
from relpipe.relational.separation import Variables

MAX_SETS_TRIED = 2_000


@dataclass(frozen=True)
class Adjustment:
    """True when ``variables`` satisfy the criterion. Otherwise ``reason`` says why not."""

    valid: bool
    variables: tuple[Variable, ...] = ()
    reason: str = ""

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        if not self.valid:
            return self.reason
        return f"adjust for {', '.join(map(str, self.variables))}" if self.variables else "no adjustment is needed"


def is_adjustment_set(model: Model, treatment: Variables, outcome: Variables, given: Variables) -> Adjustment:
    """Check that ``given`` is observed, is not caused by the treatment, and blocks every back-door route."""
    treatments, outcomes, conditions = _parse(model, treatment, outcome, given)
    for variable in conditions:
        if reason := objection(model, treatments, outcomes, variable):
            return Adjustment(False, tuple(conditions), reason)
    route = _back_door(model, treatments, outcomes, conditions)
    return Adjustment(route is None, tuple(conditions), f"a back-door route is open: {route}" if route else "")


def find_adjustment_set(model: Model, treatment: Variables, outcome: Variables) -> Adjustment:
    """Find a set from which no variable can be dropped, or say why there is none.

    ``treatment`` is the unit's own, its peers', or a list of both.

    >>> from relpipe import Model, Schema
    >>> schema = Schema.from_dict({
    ...     "entities": {"person": ["c", "t", "y"]},
    ...     "relationships": {"friend": {"participation": {"person": "many"}, "directed": False}}})
    >>> model = Model(schema, ["c -> t", "c -> y", "friend.c -> y", "t -> y", "friend.t -> y"])
    >>> print(find_adjustment_set(model, ["t", "friend.t"], "y"))
    adjust for [person].c, [person, friend, person].c
    """
    treatments, outcomes, _ = _parse(model, treatment, outcome, ())
    objection_to = cache(lambda variable: objection(model, treatments, outcomes, variable))
    stack: list[frozenset[Variable]] = [frozenset()]
    tried, reason = set(stack), ""
    while stack:
        chosen = stack.pop()
        route = _back_door(model, treatments, outcomes, sorted(chosen))
        if route is None:
            return Adjustment(True, _minimal(model, treatments, outcomes, chosen))
        # The blocker nearest the outcome is pushed last, so tried first: causes of the outcome cut the variance.
        blockers = [_aliases(variable) for variable in route.non_colliders()]
        options = [chosen | {alias for alias in aliases if not objection_to(alias)} for aliases in blockers]
        if not reason and all(option == chosen for option in options):
            objections = {objection_to(alias) for aliases in blockers for alias in aliases} - {""}
            reason = f"nothing can block the back-door route {route}" + "".join(f"; {o}" for o in sorted(objections))
        stack += [option for option in dict.fromkeys(options) if option not in tried]
        tried.update(options)
        if len(tried) > MAX_SETS_TRIED:
            raise LimitError(f"no adjustment set among the first {MAX_SETS_TRIED:,} tried, which is the limit")
    return Adjustment(False, reason=f"no adjustment set exists: {reason}")


def objection(model: Model, treatments: list[Variable], outcomes: list[Variable], variable: Variable) -> str:
    """Why a variable may not be adjusted for; empty if it may."""
    if variable.attribute in model.unobserved:
        return f"{variable} is unobserved"
    if variable in outcomes:
        return f"{variable} is the outcome"
    route = RouteSearch(model, treatments, [variable], first=(DOWN,)).run()
    return f"{variable} comes after the treatment ({route})" if route else ""


def _parse(model: Model, treatment: Variables, outcome: Variables, given: Variables) -> list[list[Variable]]:
    groups = parse_variables(model.schema, treatment, outcome, given)
    if not groups[0] or not groups[1] or set(groups[0]) & set(groups[1]):
        raise InputError("give a treatment and an outcome that differ")
    return groups


def _back_door(
    model: Model, treatments: list[Variable], outcomes: list[Variable], given: list[Variable]
) -> Route | None:
    return RouteSearch(model, treatments, outcomes, given, barriers=treatments, first=(UP,)).run()


def _aliases(variable: Variable) -> list[Variable]:
    """A friend's friend may be a friend, or the unit itself: blocking one instance can take all of those."""
    prefixes = (variable.path.prefix(hops) for hops in range(variable.path.hops + 1))
    return [Variable(path, variable.name) for path in prefixes if path.terminal == variable.path.terminal]


def _minimal(
    model: Model, treatments: list[Variable], outcomes: list[Variable], chosen: frozenset[Variable]
) -> tuple[Variable, ...]:
    kept = sorted(chosen, key=lambda variable: (variable.path.hops, variable))
    for variable in reversed(kept):
        if not _back_door(model, treatments, outcomes, [other for other in kept if other != variable]):
            return _minimal(model, treatments, outcomes, chosen - {variable})
    return tuple(kept)
