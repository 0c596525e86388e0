# Maier, Marazopoulou and Jensen: how often d-separation on a model's attributes, which ignores paths, is wrong.
title: Naive d-separation
trials: 100
quick: {trials: 2, dependencies: [2, 5]}
simulate: {kind: random_model, entities: [1, 2, 3, 4], dependencies: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], rows: 10}
separation: {hop_threshold: 4, pairs: 200, methods: [auto, maier]}
views:
  - {title: "Wrong, of the pairs that seem separated only given other attributes", metric: wrong_when_conditioning, x: dependencies, panels: [entities]}
  - {title: "Wrong, of the pairs that seem separated outright", metric: wrong_when_marginal, x: dependencies, panels: [entities]}
  - {title: "Pairs that a model of attributes cannot even state", metric: unrepresentable, x: entities}
