"""RCD (Maier, Marazopoulou, Arbour and Jensen 2013), and relational PC as reconstructed from its description."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from relpipe.relational.paths import Attribute, Dependency
from relpipe.structure.adjacency import neighbours_of, search, separating_sets
from relpipe.structure.oracles import Conditions
from relpipe.structure.orientation import Orientations, Triple, unshielded_triples
from relpipe.structure.result import StructureResult
from relpipe.structure.task import Task

Judge = Callable[[Triple], bool | None]  # whether the middle is a collider, if that can be told


def orient(task: Task, skeleton: list[Dependency], judge: Judge) -> Orientations[Attribute]:
    """Phase II: what is known beforehand, collider detection, bivariate orientation, then the other rules."""
    arrows = Orientations(dependency.attributes for dependency in skeleton)
    for dependency in skeleton:
        for one in (dependency, dependency.reverse()):
            if not task.knowledge.allows(one.reverse()):
                arrows.orient(*one.attributes, "knowledge")
    triples = sorted(
        unshielded_triples(task.oracle.schema, skeleton, 2 * task.hop_threshold), key=lambda one: one.is_bivariate
    )
    for triple in triples:
        first, middle, last = triple.attributes
        settled = triple.attributes in arrows.non_colliders or not (
            arrows.is_open(first, middle) or arrows.is_open(last, middle)
        )
        if not settled and (collider := judge(triple)) is not None:
            arrows.record(first, middle, last, collider)
    arrows.propagate()
    return arrows


def rcd(task: Task) -> StructureResult:
    oracle = task.oracle
    removed, skeleton = _phase_one(task)
    neighbours = neighbours_of(skeleton)

    def judge(triple: Triple) -> bool | None:
        own, middle, far = triple
        known = removed.get(Dependency(far, own.name))
        found = separating_sets(oracle, far, own, neighbours[own], range(task.depth + 1))
        for given in chain([] if known is None else [known], found):
            if not oracle.sound:
                return not any(
                    one == middle or (one.name == middle.name and one.path.may_intersect(middle.path)) for one in given
                )
            # The triple tells something only if the middle variable decides the matter.
            flipped = tuple(one for one in given if one != middle) if middle in given else (*given, middle)
            if not oracle.separates(far, own, flipped):
                return middle not in given
        return None

    return StructureResult.from_arrows(oracle.schema, skeleton, orient(task, skeleton, judge).rules, removed=removed)


def relational_pc(task: Task) -> StructureResult:
    """PC's rules on the model's attributes, with no abstract ground graph and no bivariate orientation."""
    removed, skeleton = _phase_one(task)
    adjacent = {frozenset(dependency.attributes) for dependency in skeleton}

    def judge(triple: Triple) -> bool | None:
        first, middle, last = triple.attributes
        given = removed.get(Dependency(triple.far, triple.own.name))
        if given is None or frozenset((first, last)) in adjacent:
            return None
        return all(one.attribute != middle for one in given)

    arrows = orient(task, skeleton, judge).rules
    notes = ("Relational PC is a reconstruction from its published description.",)
    return StructureResult.from_arrows(task.oracle.schema, skeleton, arrows, removed=removed, notes=notes)


def _phase_one(task: Task) -> tuple[dict[Dependency, Conditions], list[Dependency]]:
    removed = search(task.oracle, task.candidates, task.depth)
    kept = {one.undirected() for one in task.knowledge.required}
    removed = {one: given for one, given in removed.items() if one.undirected() not in kept}
    gone = {one.undirected() for one in removed}
    return removed, [one for one in task.candidates if one not in gone]
