"""Relational causal models."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping
from typing import Any

from relpipe.errors import InputError, unknown
from relpipe.relational.notation import DependencyLike, parse_dependency, parse_variable
from relpipe.relational.paths import Attribute, Dependency
from relpipe.relational.schema import Schema


class Model:
    """A schema and acyclic dependencies between its attributes, some of which may be unobserved.

    >>> schema = Schema.from_dict({
    ...     "entities": {"person": ["x", "y"]},
    ...     "relationships": {"friend": {"participation": {"person": "many"}, "directed": False}}})
    >>> print(Model(schema, ["friend.x -> y"]))
    [person, friend, person].x -> [person].y
    """

    def __init__(
        self, schema: Schema, dependencies: Iterable[DependencyLike] | str, unobserved: Iterable[str] = ()
    ) -> None:
        if isinstance(dependencies, str):
            dependencies = [line for line in dependencies.splitlines() if line.strip()]
        self.schema = schema
        self.dependencies = tuple(sorted({parse_dependency(schema, text) for text in dependencies}))
        self.unobserved = frozenset(parse_variable(schema, name).attribute for name in unobserved)
        self.causes: dict[Attribute, list[Dependency]] = {attribute: [] for attribute in schema.attributes}
        self.effects: dict[Attribute, list[Dependency]] = {attribute: [] for attribute in schema.attributes}
        for dependency in self.dependencies:
            cause, effect = dependency.attributes
            if cause == effect:
                raise InputError(
                    f"{dependency} is a cycle: an attribute cannot cause itself. Use two attributes, such as "
                    f"'{cause.name}_before' causing '{cause.name}'."
                )
            self.causes[effect].append(dependency)
            self.effects[cause].append(dependency)
        parents = {effect: [one.cause.attribute for one in causes] for effect, causes in self.causes.items()}
        try:
            self.order = tuple(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError as error:
            raise InputError(f"the dependencies form a cycle: {' -> '.join(map(str, error.args[1]))}") from None

    @classmethod
    def from_dict(cls, spec: Mapping[str, Any]) -> Model:
        """Build a model from ``schema``, ``dependencies`` and, optionally, ``unobserved``."""
        known = ["schema", "dependencies", "unobserved"]
        if not isinstance(spec, Mapping) or "schema" not in spec:
            raise InputError("a model needs the keys 'schema' and 'dependencies'")
        for key in spec:
            if key not in known:
                raise unknown("key", key, known)
        return cls(Schema.from_dict(spec["schema"]), spec.get("dependencies") or [], spec.get("unobserved") or [])

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_dict(),
            "dependencies": [str(dependency) for dependency in self.dependencies],
            "unobserved": [f"[{item}].{name}" for item, name in sorted(self.unobserved)],
        }

    def ancestors(self, attributes: Iterable[Attribute]) -> set[Attribute]:
        """The attributes, their causes, the causes of those, and so on."""
        found = set(attributes)
        for attribute in reversed(self.order):
            if attribute in found:
                found.update(dependency.cause.attribute for dependency in self.causes[attribute])
        return found

    def __str__(self) -> str:
        return "\n".join(map(str, self.dependencies))

    def __repr__(self) -> str:
        return f"Model({list(map(str, self.dependencies))})"
