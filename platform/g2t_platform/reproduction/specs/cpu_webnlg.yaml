# The SACA paper's systems and sparse DGP, which skips pruned nodes, on a public dataset.
grid:
  system: [finetune, adapt, sa_rgcn, saca, saca_dgp, saca_dgp_sparse]

data: webnlg_v2
# Half of the test split. Scoring all of it would add about twenty minutes.
eval.limit: 800
