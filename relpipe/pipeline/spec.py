"""The keys of a study file. This is also the source of its JSON Schema."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from relpipe.errors import unknown


def _as_list(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _sections(value: Any) -> Any:
    """A stage may be named with nothing after it, with one analysis, or with a list."""
    return [{}] if value is None else _as_list(value)


Names = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]
Code = int | float | str
Grid = dict[str, Any] | list[dict[str, Any]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {} if value is None else value
        for key in value:
            if _lower(key) not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        if len(lowered := {_lower(key): entry for key, entry in value.items()}) < len(value):
            raise ValueError("a key is given twice, in different letter case")
        return lowered


class TableSpec(Section):
    where: str | None = Field(None, description="Keep the rows where this expression is true.")
    derive: dict[str, str] | None = Field(None, description="New columns, each an expression over earlier ones.")
    columns: list[str] | dict[str, str | None] | None = Field(
        None, description="The columns to keep, perhaps each with its type: number, boolean, date or category."
    )
    within: str | None = Field(None, description="The column of the group within which ids are unique.")
    missing: Code | list[Code] | dict[str, Code | list[Code]] | None = Field(None, description="Codes for a gap.")
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    sheet: str | None = Field(None, description="The sheet of an Excel file; by default the first.")


class EntitySpec(TableSpec):
    file: str | None = Field(None, description="Without a file, the entity is the ids that its relationships name.")
    id: str | None = None


class RelationshipSpec(TableSpec):
    file: str
    between: dict[str, str] = Field(description="Two entries, column: entity.", min_length=2, max_length=2)
    directed: bool | None = Field(None, description="Required when both ends are one entity.")
    unknown_ids: Annotated[Literal["error", "drop", "keep"], BeforeValidator(_lower)] = "error"
    repeats: Annotated[Literal["merge", "keep"], BeforeValidator(_lower)] = "merge"
    self_ties: Annotated[Literal["drop", "keep"], BeforeValidator(_lower)] = "drop"
    weight: str | None = None
    wide: list[str] | None = Field(None, description="Columns of nominations, stacked under between's second name.")
    nobody: Code | list[Code] | None = Field(None, description="Ids that mean no one.")
    matrix: bool = Field(False, description="The file is an adjacency matrix: source, target and weight.")
    cardinality: dict[str, Literal["one", "many"]] | None = None


class DataSpec(Section):
    entities: dict[str, EntitySpec] = Field(min_length=1)
    relationships: dict[str, RelationshipSpec] = {}


class Analysis(Section):
    name: str | None = None
    methods: Names = Field(["auto"], min_length=1)
    when: dict[str, Any] | None = Field(None, description="In a sweep, run only where the axes have these values.")
    trials: int | None = Field(None, ge=1, description="In a sweep, run only on so many of the first trials.")

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"name", "methods", "when", "trials"}, exclude_defaults=True)


class DependenceSpec(Analysis):
    x: str
    y: str | None = Field(None, description="Left out, x is tested for autodependence.")
    given: Names = []
    null_distribution: str | None = None
    draws: int | None = None


class StructureSpec(Analysis):
    hop_threshold: int = Field(4, ge=0)
    depth: int = Field(3, ge=0)
    test: str | None = None
    alpha: float = Field(0.05, gt=0, lt=1)
    attributes: Names | None = None
    required: Names = []
    forbidden: Names = []
    time_order: list[str | list[str]] = []
    stability: int = Field(0, ge=0, le=1_000)


class SeparationSpec(Analysis):
    hop_threshold: int = Field(4, ge=0)
    pairs: int = Field(200, ge=1, description="Pairs of variables drawn from each true model.")


class DirectionSpec(Analysis):
    x: str | None = Field(None, description="Without x and y, the stage only settles what structure left open.")
    y: str | None = None
    given: Names = []
    path: str | None = None


class ExposureSpec(Section):
    path: str | None = None
    kind: Literal["share", "count", "threshold"] | None = None
    threshold: float | None = Field(None, ge=0, le=1)
    column: str | None = None


class DesignSpec(Section):
    probability: float = Field(gt=0, lt=1)
    cluster: str | None = None
    threshold: float = Field(0.75, ge=0.5, lt=1)


class ContrastSpec(Section):
    name: str | None = None
    treated: str
    control: str


class ModelSpec(Section):
    dependencies: list[str]
    unobserved: Names = []


class EffectsSpec(Analysis):
    treatment: str
    outcome: str
    covariates: Names = []
    peer_covariates: Names | None = None
    model: Literal["learned"] | list[str] | ModelSpec | None = None
    exposure: str | ExposureSpec | None = None
    population: str | None = None
    fixed_effects: Names = []
    cluster: str | None = None
    design: Literal["bernoulli"] | DesignSpec | None = None
    contrasts: list[ContrastSpec] = []
    levels: list[int | float | str] | None = Field(None, description="The control value and the treated value.")
    moments: int = Field(2, ge=1, le=6)


class ViewSpec(Section):
    title: str
    stage: str | None = None
    metric: str | None = None
    kind: Literal["line", "box", "curve", "table"] = "line"
    x: str | None = None
    panels: Names = []
    where: dict[str, Any] = {}


class StudySpec(Section):
    """A relpipe study."""

    title: str | None = None
    seed: int = Field(0, ge=0)
    data: DataSpec | None = None
    trials: int = Field(1, ge=1)
    graph: Grid | None = None
    simulate: Grid | None = None
    dependence: Annotated[list[DependenceSpec], BeforeValidator(_as_list)] | None = None
    separation: Annotated[
        list[SeparationSpec], BeforeValidator(_sections, list[SeparationSpec] | SeparationSpec | None)
    ] = []
    structure: Annotated[
        list[StructureSpec], BeforeValidator(_sections, list[StructureSpec] | StructureSpec | None)
    ] = []
    direction: Annotated[
        list[DirectionSpec], BeforeValidator(_sections, list[DirectionSpec] | DirectionSpec | None)
    ] = []
    effects: Annotated[list[EffectsSpec], BeforeValidator(_as_list)] | None = None
    views: list[ViewSpec] = Field([], description="A sweep's figures and tables; by default one for each axis.")
    quick: dict[str, Any] | None = Field(None, description="Smaller values for trials and the axes, used by --quick.")

    @model_validator(mode="after")
    def _is_whole(self) -> StudySpec:
        if (self.data is None) == (self.simulate is None):
            raise ValueError("a study needs either `data` (your tables) or `simulate` (a sweep)")
        if self.data and (self.graph or self.trials > 1):
            raise ValueError("`graph` and `trials` belong to a sweep, not to a study with `data`")
        if any((one.x is None) != (one.y is None) or not (one.x or self.structure) for one in self.direction):
            raise ValueError("each entry under `direction` needs x and y")
        if any(one.model == "learned" for one in self.effects or ()) and not self.structure:
            self.structure = [StructureSpec.model_validate({})]
        return self
