"""Relational paths, variables and dependencies: small values that print in the standard notation."""

from __future__ import annotations

from typing import NamedTuple

SOURCE, TARGET = "source", "target"


class Step(NamedTuple):
    """One hop between an entity and a relationship.

    ``role`` names the end of a directed self-relationship that the entity holds, and is empty otherwise.
    """

    start: str
    end: str
    to_tie: bool
    role: str = ""

    @property
    def relationship(self) -> str:
        return self.end if self.to_tie else self.start

    @property
    def backward(self) -> bool:
        """Whether the hop runs against the direction of its tie."""
        return self.role == (TARGET if self.to_tie else SOURCE)

    def reverse(self) -> Step:
        return Step(self.end, self.start, not self.to_tie, self.role)


class Path(NamedTuple):
    """A base item and the hops taken from it."""

    base: str
    steps: tuple[Step, ...] = ()

    @property
    def terminal(self) -> str:
        return self.steps[-1].end if self.steps else self.base

    @property
    def hops(self) -> int:
        return len(self.steps)

    @property
    def items(self) -> list[str]:
        """The names along the path, with ``~`` before a relationship that is followed backward."""
        names = [self.base, *(step.end for step in self.steps)]
        for position, step in enumerate(self.steps):
            if step.backward:
                names[position + step.to_tie] = "~" + step.relationship
        return names

    def reverse(self) -> Path:
        return Path(self.terminal, tuple(step.reverse() for step in reversed(self.steps)))

    def prefix(self, hops: int) -> Path:
        return Path(self.base, self.steps[:hops])

    def then(self, step: Step) -> Path:
        return Path(self.base, (*self.steps, step))

    def may_intersect(self, other: Path) -> bool:
        """Maier et al.'s rule: the same ends, and neither is a prefix of the other."""
        shared = min(self.hops, other.hops)
        return self.terminal == other.terminal and self.steps[:shared] != other.steps[:shared]

    def __str__(self) -> str:
        return f"[{', '.join(self.items)}]"


class Attribute(NamedTuple):
    """A column of an entity or of a relationship."""

    item: str
    name: str

    def __str__(self) -> str:
        return f"{self.item}.{self.name}"


class Variable(NamedTuple):
    """The values of an attribute at the end of a path."""

    path: Path
    name: str

    @property
    def attribute(self) -> Attribute:
        return Attribute(self.path.terminal, self.name)

    def __str__(self) -> str:
        return f"{self.path}.{self.name}"

    def __repr__(self) -> str:
        return str(self)


class Dependency(NamedTuple):
    """A variable that causes the attribute named ``effect_name`` of its base item."""

    cause: Variable
    effect_name: str

    @property
    def effect(self) -> Variable:
        return Variable(Path(self.cause.path.base), self.effect_name)

    @property
    def attributes(self) -> tuple[Attribute, Attribute]:
        """The cause's attribute and the effect's."""
        return self.cause.attribute, Attribute(self.cause.path.base, self.effect_name)

    def reverse(self) -> Dependency:
        return Dependency(Variable(self.cause.path.reverse(), self.effect_name), self.cause.name)

    def undirected(self) -> Dependency:
        """The same value for a dependency and for its reverse."""
        return min(self, self.reverse())

    def __str__(self) -> str:
        return f"{self.cause} -> {self.effect}"

    def __repr__(self) -> str:
        return str(self)
