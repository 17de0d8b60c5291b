# One BDCC trial, which takes about 90 minutes on two cores.
system: bdcc
data: pathquestions
seeds: [1]
train: {max_steps: 1200, warmup_steps: 100, eval_every: 600}
eval.dev_limit: 512
