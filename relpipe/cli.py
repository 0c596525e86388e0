"""The ``relpipe`` command. Each command imports what it needs, so that ``--help`` is quick."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import relpipe
from relpipe.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY.yaml", show_default=False)]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL.yaml", show_default=False)]
Results = Annotated[Path, typer.Option(metavar="DIR", help="Where results and the store are kept.")]
DataDir = Annotated[Path | None, typer.Option(metavar="DIR", help="Where the study's files are, if not beside it.")]
Quick = Annotated[bool, typer.Option("--quick", help="Run a sweep at the small size under its `quick` key.")]
Methods = Annotated[
    list[str] | None, typer.Option("--method", metavar="[STAGE=]MODULE:FUNCTION", help="Add your own method.")
]
Simulator = Annotated[str | None, typer.Option(metavar="MODULE:FUNCTION", help="Simulate with your own function.")]
Given = Annotated[list[str] | None, typer.Option(metavar="VARIABLE", help="Condition on this; may be repeated.")]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Say what would be done, and do nothing.")]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"relpipe {relpipe.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Causal inference for data whose rows are linked."""


@app.command()
def run(
    study: StudyFile,
    snakemake: Annotated[list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE ARGS]", show_default=False)] = None,
    cores: Annotated[int | None, typer.Option(min=1, help="Cores to use; by default all.")] = None,
    results: Results = Path("results"),
    data_dir: DataDir = None,
    dry_run: DryRun = False,
    profile: Annotated[str, typer.Option(help="local, slurm, or the folder of a Snakemake profile.")] = "local",
    quick: Quick = False,
    methods: Methods = None,
    simulator: Simulator = None,
) -> None:
    """Run a study, computing only what the store lacks."""
    from relpipe.pipeline.launch import launch, outcome, prepare

    cores = cores or ((os.cpu_count() or 1) if profile == "local" else 50)
    schedule = prepare(
        study, results, data_dir, quick=quick, methods=methods or (), simulator=simulator, dry_run=dry_run
    )
    print(schedule.describe(cores), flush=True)
    if not dry_run and (schedule.is_done or launch(schedule, cores, profile, snakemake or [])):
        message, status = outcome(schedule.plan)
        print(message)
        raise typer.Exit(status)


@app.command()
def check(study: StudyFile, data_dir: DataDir = None, methods: Methods = None, simulator: Simulator = None) -> None:
    """Validate a study and audit its data. Nothing is run."""
    from relpipe.pipeline import review
    from relpipe.pipeline.study import load_study
    from relpipe.pipeline.tasks import draft_plan

    for line in review.check(draft_plan(load_study(study, data_dir), Path(), methods or (), simulator)):
        print(line)


@app.command()
def init(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to write it; - prints it.")] = Path(
        "study.yaml"
    ),
) -> None:
    """Draft a commented study from tables."""
    from relpipe.pipeline.draft import draft

    if output.exists():
        raise InputError(f"{output} exists already. Name another file with --output.")
    text = draft(files, output.parent)
    if str(output) == "-":
        print(text, end="")
    else:
        output.write_text(text, encoding="utf-8")
        print(f"Wrote {output}. Settle each line marked CHOOSE, then: relpipe check {output}")


@app.command()
def prune(results: Results = Path("results"), dry_run: DryRun = False) -> None:
    """Free the stored results that no study uses."""
    from relpipe.pipeline.prune import prune as prune_store

    files, size = prune_store(results, dry_run)
    print(f"{'Would free' if dry_run else 'Freed'} {files:,} files, {size / 1e6:,.1f} MB.")


@app.command()
def replay(
    study: StudyFile,
    cell: Annotated[str, typer.Argument(help="From the `cell` column of a result table.", show_default=False)],
    data_dir: DataDir = None,
    quick: Quick = False,
    methods: Methods = None,
    simulator: Simulator = None,
) -> None:
    """Run one cell of a sweep in this process, for debugging."""
    from relpipe.pipeline import review
    from relpipe.pipeline.study import load_study
    from relpipe.pipeline.tasks import draft_plan

    for line in review.replay(draft_plan(load_study(study, data_dir, quick), Path(), methods or (), simulator), cell):
        print(line, flush=True)


@app.command()
def separated(
    model: ModelFile,
    x: str,
    y: str,
    given: Given = None,
    method: Annotated[str, typer.Option(help="auto, maier or naive.")] = "auto",
    hop_threshold: Annotated[int | None, typer.Option(help="For maier.")] = None,
) -> None:
    """Say whether two variables of a model are d-separated."""
    from relpipe.pipeline.study import read_yaml

    parsed = relpipe.Model.from_dict(read_yaml(model))
    print(relpipe.d_separated(parsed, x, y, given or (), method=method, hop_threshold=hop_threshold))


@app.command()
def adjust(
    model: ModelFile,
    treatment: Annotated[list[str], typer.Option(metavar="VARIABLE", help="Own or peers'; repeat it for both.")],
    outcome: Annotated[str, typer.Option(metavar="VARIABLE")],
    given: Given = None,
) -> None:
    """Find a back-door set in a model, or check the one given."""
    from relpipe.pipeline.study import read_yaml

    question = relpipe.Model.from_dict(read_yaml(model)), treatment, outcome
    print(relpipe.is_adjustment_set(*question, given) if given else relpipe.find_adjustment_set(*question))


@app.command()
def assign(
    study: StudyFile,
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("assignment.csv"),
    probability: Annotated[float, typer.Option(min=0, max=1, help="Of treating a cluster.")] = 0.5,
    relationship: Annotated[str | None, typer.Option(help="Needed if the study has several networks.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Randomise a treatment over 3-net clusters of a study's network."""
    from relpipe.pipeline.assignment import write_assignment

    print(write_assignment(study, data_dir, relationship, probability, output))


@app.command()
def schema() -> None:
    """Print the JSON Schema of study files, for editors."""
    from relpipe.pipeline.spec import StudySpec

    print(json.dumps(StudySpec.model_json_schema(), indent=1))


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Use fewer rows or columns, or a larger machine.")
