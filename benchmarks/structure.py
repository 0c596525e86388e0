"""Structure learning: `oracle` on the reference models, and `data [MARGIN] [MODELS] [ROWS]` for auto beside RCD."""

import sys
import time
from collections import Counter, defaultdict

import numpy as np

import relpipe
from relpipe.simulate.models import drawn_model
from tests import twins


def oracle():
    relpipe.learn_structure  # noqa: B018 - the import is not timed
    seconds, recorded, tally = [], 0, Counter()
    for record in twins.reference("rcd"):
        start = time.process_time()
        model = relpipe.Model(relpipe.Schema.from_dict(record["schema"]), record["dependencies"])
        result = relpipe.learn_structure(model, 4, 3, method="rcd")
        seconds.append(time.process_time() - start)
        fork = record["cpu_seconds"]["fork"]
        recorded += fork["more_than"] if isinstance(fork, dict) else fork or 0
        scores = result.scores(model)
        wanted = relpipe.Model(model.schema, record["path_semantics_oriented"]).dependencies
        tally["true skeleton"] += scores["skeleton_precision"] == scores["skeleton_recall"] == 1
        tally["no wrong orientation"] += scores["oriented_precision"] == 1
        tally["every reference orientation"] += set(wanted) <= set(result.oriented)
    print(
        f"{dict(tally)}; {sum(seconds):.1f} s, slowest {max(seconds):.2f} s; {recorded / sum(seconds):.0f} times faster"
    )


def errors(result, truth, identifiable):
    true, found = ({one.undirected() for one in side} for side in (truth, result.oriented + result.unoriented))
    return {
        "missed": len(true - found),
        "extra": len(found - true),
        "reversed": sum(one.reverse() in truth for one in result.oriented),
        "unoriented": sum(one.undirected() in result.unoriented for one in identifiable),
        "found": len(found),
        "oriented": len(result.oriented),
        "right": sum(one in truth for one in result.oriented),
    }


def data(margin="normal", models=120, rows=1000):
    totals, seconds = defaultdict(Counter), defaultdict(list)
    for at in range(int(models)):
        rng = np.random.default_rng([2027, at])
        options = {
            "entities": 1 + at % 4,
            "self_relationships": int(at % 3 == 0),
            "link": ["linear", "nonlinear"][at // 4 % 2],
            "margin": margin,
            "rows": int(rows),
        }
        sample = drawn_model(None, rng, dependencies=int(rng.integers(2, 11)), **options)
        identifiable = relpipe.learn_structure(sample.true_model, method="rcd").oriented
        for method in ("auto", "rcd"):
            start = time.process_time()
            result = relpipe.learn_structure(sample, method=method)
            seconds[method].append(time.process_time() - start)
            totals[method].update(errors(result, sample.true_model.dependencies, identifiable))
    for method, total in totals.items():
        kinds = {kind: total[kind] for kind in ("missed", "extra", "reversed", "unoriented")}
        print(
            f"{method}: {sum(kinds.values())} errors {kinds}; skeleton precision "
            f"{1 - total['extra'] / total['found']:.3f}; "
            f"oriented precision {total['right'] / total['oriented']:.3f}; "
            f"median {np.median(seconds[method]):.2f} s, slowest {max(seconds[method]):.1f} s"
        )


if __name__ == "__main__":
    {"oracle": oracle, "data": data}[sys.argv[1]](*sys.argv[2:])
