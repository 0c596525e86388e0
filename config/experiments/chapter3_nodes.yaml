# Figure 3.3 of Arbour (2017): false positives at level 0.01 as the graph grows, at the strongest autodependence.
title: "Chapter 3: false positives by size"
trials: 100
quick: {trials: 2, nodes: [60, 100]}
graph:
  - {kind: small_world, nodes: [100, 200, 300, 400, 500]}
  - {kind: preferential_attachment, nodes: [100, 200, 300, 400, 500]}
simulate: {kind: dependence, autocorrelation: 16}
dependence:
  - {name: x and y, x: x, y: y, methods: [auto, pearson]}
  - {name: x and y by HSIC, x: x, y: y, draws: 499, methods: [hsic, wild_random_walk, wild_optimised]}
views:
  - {title: "Figure 3.3", metric: rejected_at_01, x: nodes}
