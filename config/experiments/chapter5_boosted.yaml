# Tables 5.2 and 5.3 and figures 5.6 to 5.8, with the dissertation's boosted trees. One fit takes about a second,
# so this takes one trial of the grid, and a part of it with the authors' hidden noise.
# Its cells without hidden noise are those of chapter5_full.
title: "Chapter 5: boosted trees beside auto"
trials: 1
quick: {nodes: 200, rewiring: 0.1, power: 1, individual: 5, peer: 5, outcome: sigmoid, contagion: 0}
graph:
  - {kind: small_world, nodes: 1024, degree: 10, rewiring: [0, 0.01, 0.1, 0.15]}
  - {kind: preferential_attachment, nodes: 1024, edges: 1, power: [0.1, 0.5, 1]}
simulate:
  - kind: network_effects
    outcome: [linear, sigmoid, rbf]
    individual: [0, 1, 5]
    peer: [0, 1, 5]
    design: observational
    confounding: [1, 3]
    contagion: [0, 1, 2, 10]
  - {kind: network_effects, outcome: [linear, sigmoid, rbf], individual: [1, 5], peer: 5, confounding: [1, 3], contagion: [0, 1, 2, 10], hidden_noise: true}
  - {kind: network_effects, outcome: [linear, sigmoid, rbf], individual: [0, 1, 5], peer: [0, 1, 5], design: cluster, confounding: 0}
effects:
  - {name: observed, when: {design: observational}, treatment: t, outcome: y, covariates: [c1, c2], methods: [auto, boosted]}
  - {name: unadjusted, when: {design: observational, outcome: [linear, sigmoid], individual: 5, peer: 5}, treatment: t, outcome: y, methods: [boosted_unadjusted]}
  - {name: experiment, when: {design: cluster}, treatment: t, outcome: y, design: {probability: 0.5, cluster: cluster}, methods: [gui, horvitz_thompson]}
views:
  - {title: "Table 5.2: mean error of the individual effect", kind: table, metric: absolute_error, x: outcome, panels: [hidden_noise], where: {estimand: individual}}
  - {title: "Table 5.3: RMSE of the peer effect", kind: table, metric: rmse, x: outcome, panels: [hidden_noise], where: {estimand: peer}}
  - {title: "RMSE of the total effect", kind: table, metric: rmse, x: outcome, panels: [hidden_noise], where: {estimand: total}}
  - {title: "Figure 5.6: total effect, by confounding", kind: box, x: confounding, panels: [hidden_noise, outcome], where: {estimand: total}}
  - {title: "Figure 5.7: total effect, linear outcome", kind: box, x: design, panels: [hidden_noise], where: {estimand: total, outcome: linear}}
  - {title: "Figure 5.8: the sigmoid peer curve", kind: curve, panels: [design], where: {outcome: sigmoid, individual: 5, peer: 5, confounding: [0, 1], hidden_noise: false}}
