# Runs in minutes on a laptop. It is a smoke test, and too short to rank systems.
- set:
    backbone: google-t5/t5-small
    data: sample
    train: {batch_size: 4, lr: 1e-3}

# `g2t train` on user data should give a usable model. This system and the next rule's settings
# scored best on 300 graph-text pairs.
- when: [{command: train, user_data: true, dgp.lambda: none}]
  set:
    system: finetune

# An epoch of a small dataset is too short an interval for evaluation and early stopping.
- when: [{command: train, user_data: true, train.max_steps: none, train.epochs: none}]
  set:
    train: {max_steps: 400, batch_size: 8, eval_every: 100}

- when: [{train.max_steps: none}]
  set:
    train.max_steps: 60

# T5's learning rate is too high for a pre-trained BART.
- when: [{backbone: [facebook/bart-base, facebook/bart-large]}]
  set:
    train.lr: 5e-5

- when: [{command: sweep}]
  set:
    eval.limit: 32

- when: [{eval.dev_limit: none}]
  set:
    select.limit: 256

- when: [{command: sweep, eval.dev_limit: none}]
  set:
    select.limit: 32

# The `fusion` sweep has 28 trials, and each trains the full backbone.
- when: [{spec: fusion}]
  set:
    train.max_steps: 30

# An undertrained model can repeat tokens indefinitely. These limits exceed the datasets' texts.
- when: [{data: [sample, pathquestions]}]
  set:
    decode.max_tokens: 80
    select.max_tokens: 80

- when: [{data: [webnlg_v2, webnlg_2017]}]
  set:
    decode.max_tokens: 160
    select.max_tokens: 160

# Successive halving needs intermediate dev scores.
- when: [{search: halving}]
  set:
    train.eval_every: 15
