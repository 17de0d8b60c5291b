# SACA with dynamic graph pruning against the structural adapters that it builds on.
grid:
  system: [sa_rgcn, saca_dgp]

# sa_rgcn has no gates, so these values all give it the same trial.
candidates:
  dgp.lambda: [1e-2, 5e-3, 1e-3, 5e-4]
