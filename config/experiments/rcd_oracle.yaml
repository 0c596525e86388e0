# Maier, Marazopoulou, Arbour and Jensen: RCD beside relational PC and propositionalised PC, all with an oracle.
title: RCD and its baselines
trials: 20
quick: {trials: 1, dependencies: [2, 5]}
simulate: {kind: random_model, entities: [1, 2, 3, 4], dependencies: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], rows: 10}
structure: {hop_threshold: 4, depth: 3, test: oracle, methods: [rcd, rpc, ppc_best, ppc_worst]}
views:
  - {title: Skeleton precision, metric: skeleton_precision, x: dependencies, panels: [entities]}
  - {title: Skeleton recall, metric: skeleton_recall, x: dependencies, panels: [entities]}
  - {title: Oriented precision, metric: oriented_precision, x: dependencies, panels: [entities]}
  - {title: Oriented recall, metric: oriented_recall, x: dependencies, panels: [entities]}
  - {title: "Share of RCD's orientations by bivariate orientation", metric: share_RBO, x: dependencies, panels: [entities], where: {method: rcd}}
  - {title: "Share by collider detection", metric: share_CD, x: dependencies, panels: [entities], where: {method: rcd}}
