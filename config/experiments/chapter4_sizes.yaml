# Figure 4.3 of Arbour (2017): direction on other graphs, as they grow.
title: "Chapter 4: other graphs, by size"
trials: 20
quick: {trials: 1, nodes: [100, 200]}
graph:
  - {kind: erdos_renyi, probability: 0.2, nodes: [100, 200, 300, 400, 500, 600, 700, 800, 900, 1000]}
  - {kind: small_world, rewiring: 0.2, nodes: [100, 200, 300, 400, 500, 600, 700, 800, 900, 1000]}
  - {kind: preferential_attachment, edges: 1, nodes: [100, 200, 300, 400, 500, 600, 700, 800, 900, 1000]}
simulate: {kind: direction, link: [linear, tan, quartic], noise: 0.5}
direction:
  - {x: x, y: y, methods: [auto, correlation, kta]}
views:
  - {title: "Figure 4.3", x: nodes, panels: [graph, link]}
  - {title: "Wrong arrows", metric: wrong_arrow, x: link, panels: [graph]}
