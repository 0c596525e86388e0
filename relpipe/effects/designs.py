"""Designs: how the treatment was assigned, where that is known."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from relpipe.data.dataset import Dataset
from relpipe.effects.options import DesignOptions
from relpipe.effects.problem import Problem
from relpipe.errors import InputError, counted
from relpipe.relational.notation import parse_variable
from relpipe.relational.paths import Path
from relpipe.stats.schemes import FREE, Bernoulli, Complete, Scheme, TwoStage
from relpipe.stats.transforms import numbered

BINARY_ARMS = np.array([[0.0], [1.0]])
_FALSE_REFUSALS = 1e-6  # the share of true designs that the binomial test of `probability` refuses


@dataclass(frozen=True)
class Design:
    """A scheme of randomisation over clusters. Where units are randomised singly, each cluster has one member.

    Arrays have a row for everyone who can be treated, as ``Problem.assignment`` has. These need not be the units.
    """

    options: DesignOptions
    clusters: np.ndarray  # numbered from 0
    known: np.ndarray  # whose treatment is recorded
    arms: np.ndarray  # the distinct rows of the assignment
    scheme: Scheme

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        """A new assignment, shaped like ``Problem.assignment`` and missing where that is."""
        [drawn] = self.scheme.draw(rng, 1)
        return np.where(self.known[:, None], self.arms[drawn[self.clusters]], np.nan)

    def probability(self) -> np.ndarray:
        """Everyone's probability of getting the treated level."""
        return self.scheme.chances()[:, self.arms[:, 0] == 1].sum(axis=1)[self.clusters]

    @property
    def groups(self) -> np.ndarray:
        """Everyone's label in the design's ``cluster``, within which treatments are alike."""
        return self.scheme.groups if isinstance(self.scheme, TwoStage) else self.clusters


def design_of(problem: Problem) -> Design | None:
    """The declared design, checked against the data. If its probability is estimated, the problem's notes say so."""
    declared = problem.question.design
    if declared is None:
        return None
    options = declared if isinstance(declared, DesignOptions) else DesignOptions.parse({})
    known = ~np.isnan(problem.assignment[:, 0])
    groups = _labels(problem, options.cluster, known)
    clusters = np.arange(len(known)) if options.saturation else groups
    arms, arm_of_known = _arms(problem.assignment[known])
    assigned = by_cluster(arm_of_known, clusters, known, f"the treatment varies within {options.cluster!r}")
    is_binary = np.array_equal(arms, BINARY_ARMS)
    for key in ("probability", "treated", "saturation"):
        if getattr(options, key) is not None and not is_binary:
            raise InputError(f"the design's `{key}` needs a treatment of two arms. Leave it out for doses or more arms")

    scheme: Scheme
    if options.saturation:
        scheme = _two_stage(options, groups, assigned)
    elif options.blocks:
        labels = _labels(problem, options.blocks, known)[known]
        blocks = by_cluster(labels, clusters, known, f"{options.blocks!r} varies within {options.cluster!r}")
        scheme = _complete(options, blocks, assigned, len(arms))
    elif options.treated is not None:
        scheme = _complete(options, np.zeros(len(assigned), dtype=int), assigned, len(arms))
    else:
        scheme = _bernoulli(options, assigned, len(arms), problem.notes)
    return Design(options, clusters, known, arms, scheme)


def _bernoulli(options: DesignOptions, assigned: np.ndarray, arm_count: int, notes: list[str]) -> Bernoulli:
    """Independent assignment, with the stated probability or else with the arms' observed shares."""
    counts = np.bincount(assigned[assigned != FREE], minlength=arm_count)
    if options.probability is not None:
        _check_probability(options.probability, counts[1], counts.sum(), options.randomised)
        return Bernoulli(len(assigned), np.array([1 - options.probability, options.probability]))
    note = f"The design gives no `probability`, so the arms' observed shares of the {options.randomised} are used"
    note += f": {counts[1]:,} of {counts.sum():,} are treated." if arm_count == 2 else "."
    if note not in notes:
        notes.append(note)
    return Bernoulli(len(assigned), counts / counts.sum())


def _complete(options: DesignOptions, blocks: np.ndarray, assigned: np.ndarray, arm_count: int) -> Complete:
    """Given the numbers that each block treated, any scheme that treats its members alike is this one."""
    is_known = assigned != FREE
    if options.probability is not None:
        _check_probability(options.probability, np.sum(assigned == 1), is_known.sum(), options.randomised)
    if options.treated is not None:
        treated = np.bincount(blocks[is_known], assigned[is_known])[np.unique(blocks[is_known])].astype(int)
        shortfalls = options.treated - treated
        if shortfalls.min() < 0 or shortfalls.sum() > np.sum(~is_known):
            found = treated[np.argmax(np.abs(shortfalls))]
            where = f" in a block of {options.blocks!r}" if options.blocks else ""
            mend = "Leave it out, and each block keeps its own number" if options.blocks else "Correct it"
            raise InputError(
                f"{found:,} {options.randomised} are treated{where}, but the design says `treated: "
                f"{options.treated}`. {mend}"
            )
    # Those of unknown treatment form a block of their own, whose draws are never read.
    blocks = numbered(np.where(is_known, blocks, FREE))
    return Complete(blocks, np.maximum(assigned, 0), arm_count)


def _two_stage(options: DesignOptions, groups: np.ndarray, assigned: np.ndarray) -> TwoStage:
    """Refuse a cluster whose number of treated members no saturation can explain."""
    saturations = np.array(options.saturation)
    treated, total = (np.bincount(groups, members).astype(int) for members in (assigned == 1, assigned != FREE))
    best_pvalues = _binomial_pvalue(saturations, treated[:, None], total[:, None]).max(axis=1)
    worst = np.argmin(best_pvalues)
    if best_pvalues[worst] * len(total) < _FALSE_REFUSALS:
        raise InputError(
            f"{treated[worst]:,} of {total[worst]:,} units are treated in a cluster of {options.cluster!r}, which "
            f"none of the design's saturations, {options.saturation}, can explain"
        )
    return TwoStage(groups, saturations)


def _arms(assignment: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct assignments, and each row's among them. Both arms of a binary treatment are always listed."""
    if assignment.shape[1] == 1 and np.isin(assignment, (0, 1)).all():
        return BINARY_ARMS, assignment[:, 0].astype(int)
    return np.unique(assignment, axis=0, return_inverse=True)


def by_cluster(values: np.ndarray, clusters: np.ndarray, known: np.ndarray, complaint: str) -> np.ndarray:
    """Each cluster's value, which its known members must share. It is ``FREE`` if there is no such member."""
    of_cluster = np.full(clusters.max() + 1, FREE)
    of_cluster[clusters[known]] = values
    if np.any(of_cluster[clusters[known]] != values):
        raise InputError(f"{complaint}, so that is not the design's cluster")
    return of_cluster


def _binomial_pvalue(probability: ArrayLike, treated: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The exact two-sided binomial test."""
    at_most = special.bdtr(treated, total, probability)
    at_least = special.bdtr(total - treated, total, np.subtract(1, probability))
    return 2 * np.minimum(at_most, at_least)


def _check_probability(probability: float, treated: Any, total: Any, randomised: str) -> None:
    if _binomial_pvalue(probability, treated, total) < _FALSE_REFUSALS:
        raise InputError(
            f"{treated:,} of {total:,} {randomised} are treated, which the design's probability of {probability:g} "
            "cannot explain. Correct `probability`, or name the `cluster` if groups were treated whole"
        )


def _labels(problem: Problem, name: str | None, known: np.ndarray) -> np.ndarray:
    """The cluster or block of everyone who can be treated, from their own column or that of the units they reach."""
    if name is None:
        return np.arange(len(known))
    data = problem.data
    treated_item = parse_variable(data.schema, problem.question.treatment, problem.item).path.terminal
    if problem.exposure is None or treated_item == problem.item or name in data.tables[treated_item]:
        return column_labels(data, treated_item, name, known)
    return numbered(_labels_from_units(data, problem.exposure.path, name))


def column_labels(data: Dataset, entity: str, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
    """A design's column, numbered from 0. It must have a value in the rows that are ``needed``."""
    labels = data.column(entity, name).values
    if count := np.sum(needed & np.isnan(labels)):
        raise InputError(f"the design's column {name!r} is missing in {counted(count, 'row', 'rows')} of {entity!r}")
    return numbered(labels)  # whoever has no label reaches no unit or has no known treatment, and stands alone


def _labels_from_units(data: Dataset, path: Path, name: str) -> np.ndarray:
    """Each treated instance's value of a column of its units, such as a school's from its pupils' district."""
    pairs = data.skeleton.terminal_sets(path).tocoo()
    values = data.column(path.base, name).values[pairs.row]
    present = ~np.isnan(values)
    instances, values = pairs.col[present], values[present]
    labels = np.full(pairs.shape[1], np.nan)
    labels[instances] = values
    if np.any(labels[instances] != values):
        raise InputError(f"{name!r} varies within a {path.terminal!r}, so that is not the design's cluster")
    return labels
