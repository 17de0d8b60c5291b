# One fine-tuning trial, which takes about an hour on two cores.
system: finetune
data: webnlg_v2
seeds: [1]
train: {max_steps: 2000, warmup_steps: 100, eval_every: 1000, references: all}
# Selected by dev BLEU in short runs.
model.dropout: 0
eval.dev_limit: 512
