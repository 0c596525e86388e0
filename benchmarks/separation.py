"""d-separation: the reference queries, timed, and the default method against brute-force ground graphs."""

import sys
import time
from collections import Counter

import numpy as np

import relpipe
from tests import twins


def reference_queries():
    records = twins.reference("dsep")
    recorded = sum(sum(record["cpu_seconds"].values()) for record in records)
    relpipe.d_separated  # noqa: B018 - the import is not timed
    start, right = time.process_time(), 0
    for record in records:
        model = relpipe.Model(relpipe.Schema.from_dict(record["schema"]), record["dependencies"])
        for query in record["queries"]:
            answer = relpipe.d_separated(
                model, query["x"], query["y"], query["z"], hop_threshold=record["hop_threshold"], method="maier"
            )
            right += bool(answer) == query["separated"]
    seconds = time.process_time() - start
    print(f"maier: {right} right in {seconds:.3f} s; recorded {recorded:.1f} s; {recorded / seconds:.0f} times faster")


def brute_force(queries, seed):
    rng, tally, seconds = np.random.default_rng(seed), Counter(), []
    while tally["queries"] < queries:
        model = twins.small_model(rng)
        worlds = [twins.World(model, twins.small_skeleton(rng, model.schema, 5 + at // 8)) for at in range(40)]
        for query in filter(None, (twins.random_query(rng, model) for _ in range(50))):
            start = time.process_time()
            answer = relpipe.d_separated(model, *query)
            seconds.append(time.process_time() - start)
            refuted = any(world.connects(*query) for world in worlds)
            tally.update({"queries": 1, "unrefuted": not refuted, "found": bool(answer) and not refuted})
            tally["false"] += bool(answer) and refuted
            tally["maier false"] += refuted and bool(
                relpipe.d_separated(model, *query, hop_threshold=8, method="maier")
            )
    print(f"{dict(tally)}; found {tally['found'] / tally['unrefuted']:.1%} of the unrefuted separations")
    print(f"seconds a query: median {np.median(seconds):.4f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    reference_queries()
    brute_force(int(sys.argv[1]) if sys.argv[1:] else 20_000, int(sys.argv[2]) if sys.argv[2:] else 2027)
