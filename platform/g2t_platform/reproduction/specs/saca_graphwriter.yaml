# Table 7 of the SACA paper, on AGENDA, without a pre-trained model.
grid:
  system: [graphwriter, graphwriter_saca_dgp]

candidates:
  dgp.lambda: [1e-2, 5e-3, 1e-3, 5e-4]

profiles:
  paper: {data: agenda}
  quick: {seeds: 2, dgp.lambda: 1e-3}
