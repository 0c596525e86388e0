# The whole grid of Arbour (2017), section 5.4: 2,268 settings and 56,700 data sets.
title: "Chapter 5: the full sweep"
trials: 25
quick: {trials: 1, nodes: 256, rewiring: 0.1, power: 1, individual: 1, peer: 5, outcome: [linear, sigmoid]}
graph:
  - {kind: small_world, nodes: 1024, degree: 10, rewiring: [0, 0.01, 0.1, 0.15]}
  - {kind: preferential_attachment, nodes: 1024, edges: 1, power: [0.1, 0.5, 1]}
simulate:
  - kind: network_effects
    outcome: [linear, sigmoid, rbf, exponential]
    individual: [0, 1, 5]
    peer: [0, 1, 5]
    design: observational
    confounding: [1, 3]
    contagion: [0, 1, 2, 10]
  - kind: network_effects
    outcome: [linear, sigmoid, rbf, exponential]
    individual: [0, 1, 5]
    peer: [0, 1, 5]
    design: cluster
    confounding: 0
effects:
  - {name: adjusted, treatment: t, outcome: y, covariates: [c1, c2], methods: [auto, linear]}
  - name: experiment
    when: {design: cluster}
    treatment: t
    outcome: y
    design: {probability: 0.5, cluster: cluster}
    methods: [gui, horvitz_thompson, hajek]
views:
  - {title: "RMSE by outcome and design", kind: table, metric: rmse, x: outcome, panels: [estimand, design], where: {outcome: [linear, sigmoid, rbf]}}
  - {title: "Exponential outcome: median relative error", kind: table, metric: median_relative_error, x: estimand, panels: [design], where: {outcome: exponential}}
  - {title: "Coverage of supported contrasts", metric: coverage, x: outcome, panels: [estimand]}
  - {title: "Figure 5.6: total effect, by confounding", kind: box, x: confounding, panels: [outcome], where: {estimand: total, outcome: [linear, sigmoid, rbf]}}
  - {title: "Figure 5.7: total effect, linear outcome", kind: box, x: design, where: {estimand: total, outcome: linear}}
