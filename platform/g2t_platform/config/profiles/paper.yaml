# The published settings. Later rules override earlier ones.

# The SACA paper, section 4.2, and StructAdapt, whose setting it follows.
- set:
    backbone: google-t5/t5-base
    data: ldc2020t02
    input: {max_tokens: 384, max_target_tokens: 384}
    train: {optimizer: adamw, lr: 1e-4, batch_size: 4, epochs: 100, warmup_steps: 0,
            clip: 1, patience: 5, references: all}
    decode: {beams: 5, max_tokens: 384, length_penalty: 1}
    metrics.names: [bleu, meteor, chrf++, rouge_l, parent, distinct]

# The BDCC paper, Table A3, and JointGT, whose setting it follows. The WebNLG settings are
# also the default for other datasets.
- when:
    - system: &fusions [lge, ge, concat, uga, uta, bdcc]
    - {system: finetune, input.markers: true}
    - {system: finetune, data: [pathquestions, webnlg_v2, webnlg_2017]}
  set:
    backbone: facebook/bart-base
    data: webnlg_v2
    input: {max_tokens: 256, max_target_tokens: 128}
    train: {lr: 2e-5, batch_size: 32, epochs: 120, warmup_steps: 1600, references: one,
            patience: 120}  # No early stopping; the best checkpoint on dev is kept.
    decode.max_tokens: 128
    metrics.names: [bleu, meteor, chrf++, rouge_l, parent, bertscore, distinct]

- when:
    - {system: *fusions, data: pathquestions}
    - {system: finetune, data: pathquestions}
  set:
    input: {max_tokens: 128, max_target_tokens: 64}
    train: {lr: 5e-5, epochs: 60, warmup_steps: 1100}
    decode.max_tokens: 64

# The defaults of GraphWriter's code, which the SACA paper keeps in section 4.5.
- when: [{system: [graphwriter, graphwriter_saca_dgp]}]
  set:
    data: agenda
    model.graphwriter_min_output_count: 5
    train: {optimizer: sgd, lr: 0.1, batch_size: 32, epochs: 20, patience: 20}
    decode: {beams: 4, max_tokens: 200}
    select: {beams: 4, max_tokens: 200}

- when: [{data: ldc2020t02, backbone: google-t5/t5-base}]
  set:
    backbone: google-t5/t5-large

- when: [{data: [amr_little_prince, amr_bio]}]
  set:
    metrics.names: [bleu, meteor, chrf++, bertscore, distinct]

# The M score needs an AMR parser, so it is enabled only where the SACA paper reports it.
- when: [{data: ldc2020t02}]
  set:
    metrics.names: [bleu, meteor, chrf++, bertscore, distinct, m]

# As in ENT-DESC's evaluation script, which scored the baselines that the SACA paper cites.
- when: [{data: ent_desc}]
  set:
    metrics.parent_lambda: 0.15
