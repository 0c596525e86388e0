"""Relational schemas, and the paths that they allow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from relpipe.errors import InputError, LimitError, examples, find_name, unknown
from relpipe.relational.paths import SOURCE, TARGET, Attribute, Dependency, Path, Step, Variable

MAX_VARIABLES = 20_000
MAX_HOPS = 200


@dataclass(frozen=True)
class Relationship:
    """A class of ties. ``many[i]`` says whether one instance of ``ends[i]`` may hold that end of several ties.

    A ``simple`` relationship never ties the same pair twice, nor an instance to itself.
    """

    ends: tuple[str, str]
    many: tuple[bool, bool] = (True, True)
    directed: bool = True
    attributes: tuple[str, ...] = ()
    simple: bool = True

    @property
    def symmetric(self) -> bool:
        return self.ends[0] == self.ends[1] and not self.directed


@dataclass(frozen=True)
class Schema:
    """Entities, relationships and their attributes.

    >>> schema = Schema.from_dict({
    ...     "entities": {"person": ["x"]},
    ...     "relationships": {"friend": {"participation": {"person": "many"}, "directed": False}}})
    >>> [str(path) for path in schema.paths("person", 2)]
    ['[person]', '[person, friend]', '[person, friend, person]']
    """

    entities: Mapping[str, tuple[str, ...]]
    relationships: Mapping[str, Relationship] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.items:
            if not name or name != name.strip() or set(name) & set("[],.~"):
                raise InputError(f"{name!r} cannot name an entity or a relationship: leave out [ ] , . and ~")
        for name, relationship in self.relationships.items():
            if name in self.entities:
                raise InputError(f"{name!r} names both an entity and a relationship")
            for end in relationship.ends:
                if end not in self.entities:
                    raise unknown(f"entity in relationship {name!r}:", end, self.entities)

    @classmethod
    def from_dict(cls, spec: Mapping[str, Any]) -> Schema:
        """Build a schema from ``entities`` (name: attributes) and ``relationships``; see docs/models.md."""
        _check_keys("schema", spec, ["entities", "relationships"])
        entities = spec.get("entities")
        if not isinstance(entities, Mapping) or not entities:
            raise InputError("a schema needs 'entities': a mapping from each entity to the list of its attributes")
        return cls(
            {name: _attribute_names(name, attributes) for name, attributes in entities.items()},
            {name: _relationship(name, entry) for name, entry in (spec.get("relationships") or {}).items()},
        )

    def to_dict(self) -> dict[str, Any]:
        relationships = {}
        for name, relationship in self.relationships.items():
            words = ["many" if many else "one" for many in relationship.many]
            entry: dict[str, Any] = {"participation": dict(zip(relationship.ends, words))}
            if relationship.ends[0] == relationship.ends[1]:
                entry["directed"] = relationship.directed
                if words[0] != words[1]:
                    entry["participation"] = {relationship.ends[0]: words}
            if not relationship.simple:
                entry["simple"] = False
            relationships[name] = {**entry, "attributes": list(relationship.attributes)}
        return {"entities": {name: list(own) for name, own in self.entities.items()}, "relationships": relationships}

    @cached_property
    def items(self) -> dict[str, tuple[str, ...]]:
        """The attribute names of every entity and relationship."""
        return {**self.entities, **{name: tie.attributes for name, tie in self.relationships.items()}}

    @cached_property
    def attributes(self) -> list[Attribute]:
        return sorted(Attribute(item, name) for item, names in self.items.items() for name in names)

    @cached_property
    def fans_out(self) -> dict[Step, bool]:
        """Every hop, and whether it can lead one instance to several."""
        hops = {}
        for name, tie in sorted(self.relationships.items()):
            roles = (SOURCE, TARGET) if tie.ends[0] == tie.ends[1] and tie.directed else ("", "")
            for entity, role, many in zip(tie.ends, roles, tie.many):
                hops[Step(entity, name, True, role)] = many
                hops[Step(name, entity, False, role)] = tie.symmetric
        return hops

    @cached_property
    def steps_from(self) -> dict[str, list[Step]]:
        return {item: sorted(step for step in self.fans_out if step.start == item) for item in self.items}

    def may_follow(self, first: Step, second: Step) -> bool:
        """A hop may turn back only where that can reach another instance."""
        return first.end == second.start and (self.fans_out[second] or second != first.reverse())

    def next_steps(self, path: Path) -> list[Step]:
        steps = self.steps_from[path.terminal]
        return [step for step in steps if self.may_follow(path.steps[-1], step)] if path.steps else steps

    def is_many(self, path: Path) -> bool:
        """Whether the path can reach several instances from one."""
        return any(self.fans_out[step] and (step.to_tie or hop == 0) for hop, step in enumerate(path.steps))

    def paths(self, base: str, hop_threshold: int) -> Iterator[Path]:
        """Every valid path from ``base`` of at most ``hop_threshold`` hops, shortest first."""
        level = [Path(find_name("entity or relationship", base, self.items))]
        self._check_size(level[0].base, hop_threshold)
        yield from level
        for _ in range(hop_threshold):
            level = [path.then(step) for path in level for step in self.next_steps(path)]
            yield from level

    def variables(self, base: str, hop_threshold: int) -> list[Variable]:
        return [Variable(path, name) for path in self.paths(base, hop_threshold) for name in self.items[path.terminal]]

    def dependencies(self, hop_threshold: int) -> list[Dependency]:
        """Every possible dependency between two different attributes, in one of its two directions."""
        found = {
            Dependency(cause, name).undirected()
            for item, names in self.items.items()
            if names
            for cause in self.variables(item, hop_threshold)
            for name in names
            if cause.attribute != (item, name)
        }
        return sorted(found, key=lambda dependency: (dependency.cause.path.hops, dependency))

    def child_of(self, dependency: Dependency) -> Attribute | None:
        """The attribute on the many side of a one-to-many dependency."""
        down, up = self.is_many(dependency.cause.path), self.is_many(dependency.cause.path.reverse())
        return None if down == up else dependency.attributes[up]

    def only_path(self, base: str, terminal: str, advice: str) -> Path:
        """The shortest path between two items that follows ties forward. If there are several, the user must choose."""
        paths = [path for path in self.paths(base, 4) if path.hops and path.terminal == terminal]
        paths = [path for path in paths if path.hops == paths[0].hops and not any(step.backward for step in path.steps)]
        if len(paths) != 1:
            found = f"several paths lead ({examples(map(str, paths))})" if paths else "no short path leads"
            raise InputError(f"{found} from {base!r} to {terminal!r}. {advice}")
        return paths[0]

    def extend(self, first: Path, second: Path) -> list[Path]:
        """The paths that may describe "follow ``first``, then ``second``", which may begin by retracing it."""
        results = []
        for back in range(min(first.hops, second.hops) + 1):
            if back and second.steps[back - 1] != first.steps[-back].reverse():
                break
            head, tail = first.steps[: first.hops - back], second.steps[back:]
            # A tie has two ends: once retraced into, it can only be left by the end that it was first entered from.
            if not head or not tail or (self.may_follow(head[-1], tail[0]) and not (back and head[-1].to_tie)):
                results.append(Path(first.base, head + tail))
        return results

    def _check_size(self, base: str, hop_threshold: int) -> None:
        """Count the variables without listing them, so that too many are refused at once."""
        if not 0 <= hop_threshold <= MAX_HOPS:
            raise LimitError(f"hop_threshold must be between 0 and {MAX_HOPS}, not {hop_threshold}")
        level, total = Counter(self.steps_from[base]), len(self.items[base])
        for _ in range(hop_threshold):
            following: Counter[Step] = Counter()
            for last, count in level.items():
                total += count * max(len(self.items[last.end]), 1)
                following.update({step: count for step in self.steps_from[last.end] if self.may_follow(last, step)})
            level = following
            if total > MAX_VARIABLES:
                raise LimitError(
                    f"hop_threshold {hop_threshold} gives {base!r} more than the limit of {MAX_VARIABLES:,} "
                    "relational variables. Lower it; d_separated's default method needs no threshold."
                )


def _check_keys(owner: str, entry: Any, known: Sequence[str]) -> None:
    if not isinstance(entry, Mapping):
        raise InputError(f"{owner} must be a mapping with the keys {', '.join(known)}")
    for key in entry:
        if key not in known:
            raise unknown(f"key of {owner}:", key, known)


def _attribute_names(owner: str, names: Any) -> tuple[str, ...]:
    names = names or []
    if not isinstance(names, list | tuple) or len(set(map(str, names))) < len(names):
        raise InputError(f"the attributes of {owner!r} must be a list of distinct names, not {names!r}")
    return tuple(map(str, names))


def _relationship(name: str, entry: Mapping[str, Any]) -> Relationship:
    _check_keys(f"relationship {name!r}", entry, ["participation", "directed", "attributes", "simple"])
    participation = entry.get("participation")
    if not isinstance(participation, Mapping) or len(participation) not in (1, 2):
        raise InputError(f"relationship {name!r} needs 'participation' for two entities, or for one tied to itself")
    ends, words = list(participation), list(participation.values())
    if len(ends) == 1:
        if not isinstance(entry.get("directed"), bool):
            raise InputError(f"relationship {name!r} ties {ends[0]!r} to itself: say 'directed: true' or false")
        ends *= 2
        words = words[0] if isinstance(words[0], list) and entry["directed"] else words * 2
    if len(words) != 2 or any(word not in ("one", "many") for word in words):
        raise InputError(f"the participation in {name!r} must be 'one' or 'many', not {words!r}")
    return Relationship(
        ends=(ends[0], ends[1]),
        many=(words[0] == "many", words[1] == "many"),
        directed=entry.get("directed", True) or ends[0] != ends[1],
        attributes=_attribute_names(name, entry.get("attributes")),
        simple=entry.get("simple", True),
    )
