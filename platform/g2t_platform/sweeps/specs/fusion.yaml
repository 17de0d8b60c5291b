# BDCC, its ablations, and the plain backbone on the same input.
grid:
  system: [finetune, lge, ge, concat, uga, uta, bdcc]

input.markers: true

profiles:
  paper:
    data: [pathquestions, webnlg_v2]
