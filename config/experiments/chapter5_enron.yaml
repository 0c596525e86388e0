# Tables 5.4 and 5.5 and figure 5.9: simulated attributes on the Enron network. Needs --data-dir; see docs/examples.md.
title: "Chapter 5: the Enron network"
trials: 25
quick: {trials: 1, hidden_noise: false}
graph: {kind: edge_list, file: enron/email-Enron.txt.gz}
simulate:
  - {kind: network_effects, outcome: [linear, rbf], individual: 3, peer: 3, confounding: 3, contagion: 0, hidden_noise: [false, true]}
  - {kind: network_effects, outcome: [linear, rbf], individual: 1, peer: 3, confounding: 3, contagion: 2, hidden_noise: [false, true]}
  - {kind: network_effects, outcome: sigmoid, individual: 30, peer: 30, confounding: 3, contagion: 0, hidden_noise: [false, true]}
  - {kind: network_effects, outcome: sigmoid, individual: 10, peer: 30, confounding: 3, contagion: 2, hidden_noise: [false, true]}
  - {kind: network_effects, outcome: [linear, rbf], individual: [1, 3], peer: 3, confounding: 0, design: cluster}
  - {kind: network_effects, outcome: sigmoid, individual: [10, 30], peer: 30, confounding: 0, design: cluster}
effects:
  - {name: observed, when: {design: observational}, treatment: t, outcome: y, covariates: [c1, c2], methods: [auto]}
  - {name: observed by trees, trials: 2, when: {design: observational}, treatment: t, outcome: y, covariates: [c1, c2], methods: [boosted]}
  - {name: experiment, when: {design: cluster}, treatment: t, outcome: y, design: {probability: 0.5, cluster: cluster}, methods: [gui, hajek]}
views:
  - {title: "Table 5.4: mean error of the individual effect", kind: table, metric: absolute_error, x: outcome, panels: [hidden_noise], where: {estimand: individual}}
  - {title: "Table 5.5: RMSE of the peer effect", kind: table, metric: rmse, x: outcome, panels: [hidden_noise], where: {estimand: peer}}
  - {title: "Figure 5.9: total effect", kind: box, x: outcome, panels: [hidden_noise], where: {estimand: total}}
