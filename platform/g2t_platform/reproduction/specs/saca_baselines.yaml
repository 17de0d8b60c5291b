# Tables 2 and 6 of the SACA paper, on knowledge graphs (ENT-DESC).
grid:
  system: [finetune, sa_rgcn, saca_dgp]

candidates:
  dgp.lambda: [1e-2, 5e-3, 1e-3, 5e-4]

profiles:
  paper: {data: ent_desc}
  quick: {seeds: 2, dgp.lambda: 1e-3}
