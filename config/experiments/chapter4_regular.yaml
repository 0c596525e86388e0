# Figures 4.2 and 4.5 and section 4.5.3 of Arbour (2017): direction and confounding on regular graphs.
title: "Chapter 4: regular graphs"
trials: 50
quick: {trials: 1, noise: [0.5, 1]}
graph:
  - {kind: regular, nodes: 500, degree: [2, 7, 12, 17, 22]}
  - {kind: regular, nodes: [100, 200, 300, 400], degree: 7}
simulate: {kind: direction, scenario: [x_causes_y, confounded], noise: [0, 0.5, 1, 1.5, 2]}
direction:
  - {name: direct, when: {scenario: x_causes_y}, x: x, y: y, methods: [auto, correlation, kta, rbo]}
  - {name: confounded, when: {scenario: confounded}, x: x, y: y, methods: [auto, confounding_check]}
views:
  - {title: "Figure 4.2a", x: degree, where: {analysis: direct, nodes: 500, noise: 1}}
  - {title: "Figure 4.2b", x: nodes, where: {analysis: direct, degree: 7, noise: 1}}
  - {title: "Figure 4.2c", x: noise, where: {analysis: direct, degree: 7, nodes: 500}}
  - {title: "Wrong arrows", metric: wrong_arrow, x: noise, panels: [analysis]}
  - {title: "Section 4.5.3: how often there is no answer", kind: table, metric: undecided, x: noise, where: {analysis: direct}}
  - {title: "Figure 4.5a", x: degree, where: {analysis: confounded, nodes: 500, noise: 1}}
  - {title: "Figure 4.5b", x: nodes, where: {analysis: confounded, degree: 7, noise: 1}}
  - {title: "Figure 4.5c", x: noise, where: {analysis: confounded, degree: 7, nodes: 500}}
