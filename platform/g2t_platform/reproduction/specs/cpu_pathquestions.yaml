# The baseline and the BDCC paper's main ablations, all with the same input format.
grid:
  system: [finetune, lge, concat, bdcc]

data: pathquestions
input.markers: true
