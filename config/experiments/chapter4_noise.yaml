# Figures 4.4 and 4.6 and section 4.5.3 of Arbour (2017), and the autocorrelated causes and noise that it left out.
title: "Chapter 4: other graphs, by noise"
trials: 20
quick: {trials: 1, nodes: 150, noise: [0.5, 1]}
graph:
  - {kind: erdos_renyi, nodes: 1000, probability: 0.2}
  - {kind: small_world, nodes: 1000, rewiring: 0.2}
  - {kind: preferential_attachment, nodes: 1000, edges: 1}
simulate:
  - {kind: direction, link: [linear, tan, quartic], noise: [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]}
  - {kind: direction, scenario: confounded, noise: [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]}
  - {kind: direction, autocorrelation: [0, 4, 16], noise_sar: [0, 0.7], noise: 1}
direction:
  - {name: direct, when: {scenario: x_causes_y}, x: x, y: y, methods: [auto, correlation, kta, rbo]}
  - {name: confounded, when: {scenario: confounded}, x: x, y: y, methods: [auto, confounding_check]}
views:
  - {title: "Figure 4.4", x: noise, panels: [graph, link], where: {analysis: direct, autocorrelation: 0, noise_sar: 0}}
  - {title: "Figure 4.6", x: noise, panels: [graph], where: {analysis: confounded}}
  - {title: "Section 4.5.3: how often there is no answer", kind: table, metric: undecided, x: graph, where: {analysis: direct, link: linear, autocorrelation: 0, noise_sar: 0}}
  - {title: "Wrong arrows when the cause is autocorrelated", metric: wrong_arrow, x: autocorrelation, panels: [noise_sar, graph], where: {analysis: direct, link: linear, noise: 1}}
