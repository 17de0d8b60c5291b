# Tables 2 to 5 of the SACA paper, on AMR (LDC2020T02).
grid:
  system: [finetune, adapt, sa_rgcn, saca, saca_dgp, saca_dgp_ffn]

candidates:
  dgp.lambda: [1e-2, 5e-3, 1e-3, 5e-4]

profiles:
  paper: {data: ldc2020t02}
  quick: {seeds: 2, dgp.lambda: 1e-3}
