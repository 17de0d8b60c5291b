# Real data and pre-trained backbones, with a step budget that allows four seeds on two CPU cores.
- set:
    backbone: google-t5/t5-small
    data: webnlg_v2
    train: {max_steps: 280, batch_size: 16, lr: 1e-3, warmup_steps: 20, references: one,
            checkpoint_every: 100}
    eval.dev_limit: 256
    decode.max_tokens: 160
    select.max_tokens: 160
    metrics.names: [bleu, meteor, chrf++, rouge_l]

# Adapter outputs start at zero and T5's hidden states are large, so adapters need a higher
# learning rate to have an effect in so few steps.
- when: [{system: [adapt, sa_rgcn, saca, saca_dgp, saca_dgp_ffn, saca_dgp_sparse]}]
  set:
    train.lr: 3e-3

- when: [{system: [lge, ge, concat, uga, uta, bdcc]}, {data: pathquestions}]
  set:
    backbone: facebook/bart-base
    data: pathquestions

# T5's learning rate is too high for a pre-trained BART.
- when: [{backbone: [facebook/bart-base, facebook/bart-large]}]
  set:
    train: {max_steps: 180, lr: 5e-5}

- when: [{data: pathquestions}]
  set:
    decode.max_tokens: 64
    select.max_tokens: 64
