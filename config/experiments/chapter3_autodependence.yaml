# Figures 3.1 and 3.2 of Arbour (2017): false positives at level 0.01 as two independent variables grow smoother.
title: "Chapter 3: false positives by autodependence"
trials: 200
quick: {trials: 2, nodes: 100, autocorrelation: [0, 16]}
graph:
  - {kind: small_world, nodes: 300}
  - {kind: preferential_attachment, nodes: 300}
simulate: {kind: dependence, autocorrelation: [0, 2, 4, 8, 16]}
dependence:
  - {name: x and y, x: x, y: y, methods: [auto, pearson]}
  - {name: x and y by HSIC, x: x, y: y, draws: 499, methods: [hsic, wild_random_walk, wild_optimised]}
views:
  - {title: "Figures 3.1 and 3.2", metric: rejected_at_01, x: autocorrelation, panels: [graph]}
