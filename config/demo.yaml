# Every stage on a small simulated sweep. docs/study.md lists the keys.
title: relpipe demo
seed: 0
trials: 5

# Under graph and simulate, a list of values is an axis.
graph: {kind: small_world, nodes: 1024, degree: 10, rewiring: [0.01, 0.15]}
simulate: {kind: network_effects, form: linear, individual: 1, peer: 3, confounding: [1, 2]}

dependence:
  - {x: friend.c1, y: t, methods: [auto, pearson]}
  - {x: c1, y: friend.c2, methods: [auto, pearson]}
structure: {hop_threshold: 2, depth: 5, methods: [auto, rcd]}
direction:
  - {x: c1, y: t, methods: [auto, correlation]}
effects:
  - {treatment: t, outcome: y, covariates: [c1, c2], methods: [auto, linear, unadjusted]}
