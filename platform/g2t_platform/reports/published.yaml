# The values as the two papers print them: `mean±sd`, or null where a paper gives none.
#
# A row has the paper's `label` and, if g2t implements the model, its `system`. `cited` marks a row
# that the paper copied from other work, and that was measured with that work's settings. A row's
# `backbone` overrides the table's. A cited row inherits neither `backbone` nor `seeds`.
#
# A table of BLEU by a graph property has `bin_edges`, the highest value of each bin except the last,
# and `bin_sizes`, the number of graphs in each bin.
#
# Neither paper names its scoring script, so `protocol` is that of the work that the paper compares
# itself with. `notes` are printed below the table.
#
# saca: "Graph-to-Text Generation with Dynamic Structure Pruning"
# bdcc: "Graph-to-Text Generation with Bidirectional Dual Cross-Attention and Concatenation"

tables:
  - paper: saca
    table: 2
    kind: scores
    data: ldc2020t02
    split: test
    backbone: google-t5/t5-large
    protocol: sacrebleu
    seeds: 4
    columns: [bleu, meteor, chrf++, m, bertscore_f1]
    notes:
      - The paper's M score depends on its AMR parser, which is that of amrlib 0.5.0.
    rows:
      - {label: LDGCN (Zhang et al. 2020), cited: true, values: [34.3, 38.2, 63.7, null, null]}
      - {label: SPRING (Bevilacqua et al. 2021), cited: true, values: [44.9, null, 72.9, null, null]}
      - {label: FINETUNE (Ribeiro et al. 2021), system: finetune, backbone: google-t5/t5-large, cited: true, values: [41.6±0.6, null, 70.4±0.5, 78.5±0.2, 96.0±0.1]}
      - {label: ADAPT (Ribeiro et al. 2021), system: adapt, backbone: google-t5/t5-large, cited: true, values: [43.0±0.2, null, 71.3±0.1, 79.3±0.1, 96.2±0.1]}
      - {label: SA-RGCN (Ribeiro et al. 2021), system: sa_rgcn, backbone: google-t5/t5-large, cited: true, values: [48.0±0.2, null, 73.2±0.1, 80.1±0.3, 96.3±0.1]}
      - {label: FINETUNE, system: finetune, values: [41.55±0.58, 42.06±0.21, 70.62±0.34, 78.30±0.32, 96.02±0.12]}
      - {label: SA-RGCN, system: sa_rgcn, values: [47.85±0.22, 45.11±0.16, 73.53±0.19, 80.31±0.24, 96.41±0.03]}
      - {label: SACA + DGP, system: saca_dgp, values: [48.78±0.08, 46.12±0.12, 74.35±0.09, 80.69±0.41, 96.62±0.02]}

  - paper: saca
    table: 2
    kind: scores
    data: ent_desc
    split: test
    backbone: google-t5/t5-base
    protocol: untokenized
    seeds: 4
    columns: [bleu, meteor, chrf++, rouge_l, parent]
    notes:
      - ENT-DESC's own script computes PARENT with metrics.parent_lambda=0.15.
      - MGCN + CNN's released outputs give its BLEU under this protocol, but not its ROUGE-L.
    rows:
      - {label: S2S (Bahdanau et al. 2015), cited: true, values: [6.8, 10.8, null, 40.7, 10.0]}
      - {label: GraphTransformer (Koncel-Kedziorski et al. 2019), cited: true, values: [19.1, 16.1, null, 54.3, 21.4]}
      - {label: GRN (Beck et al. 2018), cited: true, values: [24.4, 18.9, null, 55.5, 21.3]}
      - {label: GCN (Marcheggiani and Perez-Beltrachini 2018), cited: true, values: [24.8, 19.3, null, 56.2, 21.8]}
      - {label: DeepGCN (Guo et al. 2019), cited: true, values: [24.9, 19.3, null, 56.2, 21.8]}
      - {label: MGCN + CNN (Cheng et al. 2020), cited: true, values: [26.4, 20.4, null, 57.4, 24.2]}
      - {label: FINETUNE, system: finetune, values: [32.39±0.12, 30.39±0.02, 53.87±0.06, 56.27±0.05, 42.35±0.18]}
      - {label: SA-RGCN, system: sa_rgcn, values: [34.06±0.31, 31.54±0.04, 57.78±0.06, 58.42±0.04, 43.32±0.18]}
      - {label: SACA + DGP, system: saca_dgp, values: [34.87±0.36, 32.37±0.11, 58.41±0.22, 58.97±0.14, 43.70±0.12]}

  - paper: saca
    table: 3
    kind: scores
    data: ldc2020t02
    split: dev
    backbone: google-t5/t5-large
    protocol: sacrebleu
    columns: [bleu, meteor, m, distinct_1, distinct_2]
    rows:
      - {label: References, backbone: null, values: [null, null, 81.00, 23.82, 71.76]}
      - {label: ADAPT, system: adapt, values: [45.22, 43.28, 79.56, 23.20, 71.40]}
      - {label: SACA + DGP, system: saca_dgp, values: [47.85, 45.80, 80.37, 23.46, 71.75]}
      - {label: w/o DGP, system: saca, values: [47.68, 45.51, 80.21, 23.51, 72.08]}
      - {label: w/o SACA & DGP, system: sa_rgcn, values: [47.20, 45.05, 80.01, 23.38, 71.69]}
      - {label: w/o StrucAdapt, system: saca_dgp_ffn, values: [45.43, 43.54, 79.75, 23.32, 71.65]}

  - paper: saca
    table: 4
    kind: cost
    data: ldc2020t02
    split: dev
    backbone: google-t5/t5-large
    protocol: sacrebleu
    columns: [added_millions, latency_seconds]
    notes:
      - The paper's latency is the mean over all of dev, one graph at a time, on a Tesla V100.
      - The paper's parameter count for ADAPT equals the sum of what ADAPT, SACA and DGP add.
    rows:
      - {label: ADAPT, system: adapt, values: [28.72, 1.41]}
      - {label: SA-RGCN, system: sa_rgcn, values: [37.80, 1.49]}
      - {label: SA-RGCN + SACA, system: saca, values: [39.21, 1.54]}
      - {label: SA-RGCN + SACA & DGP, system: saca_dgp, values: [41.31, 1.55]}

  - paper: saca
    table: 5
    kind: size
    data: ldc2020t02
    split: test
    backbone: google-t5/t5-large
    protocol: sacrebleu
    columns: [low, middle, high]
    bin_edges: [30, 60]
    bin_sizes: [840, 678, 380]
    rows:
      - {label: SA-RGCN, system: sa_rgcn, values: [54.10, 44.89, 46.12]}
      - {label: SACA + DGP, system: saca_dgp, values: [54.55, 45.88, 46.72]}

  - paper: saca
    table: 5
    kind: diameter
    data: ldc2020t02
    split: test
    backbone: google-t5/t5-large
    protocol: sacrebleu
    columns: [low, middle, high]
    bin_edges: [8, 12]
    bin_sizes: [824, 603, 471]
    rows:
      - {label: SA-RGCN, system: sa_rgcn, values: [56.98, 43.12, 46.07]}
      - {label: SACA + DGP, system: saca_dgp, values: [57.01, 43.59, 46.99]}

  - paper: saca
    table: 5
    kind: reentrancies
    data: ldc2020t02
    split: test
    backbone: google-t5/t5-large
    protocol: sacrebleu
    columns: [low, middle, high]
    bin_edges: [1, 2]
    bin_sizes: [913, 549, 436]
    rows:
      - {label: SA-RGCN, system: sa_rgcn, values: [53.60, 44.03, 43.30]}
      - {label: SACA + DGP, system: saca_dgp, values: [54.16, 44.55, 44.53]}

  - paper: saca
    table: 6
    kind: size
    data: ent_desc
    split: test
    backbone: google-t5/t5-base
    protocol: untokenized
    columns: [low, middle, high]
    bin_edges: [20, 40]
    bin_sizes: [3559, 5069, 2453]
    rows:
      - {label: SA-RGCN, system: sa_rgcn, values: [33.01, 38.86, 28.54]}
      - {label: SACA + DGP, system: saca_dgp, values: [33.67, 39.44, 29.02]}

  - paper: saca
    table: 6
    kind: diameter
    data: ent_desc
    split: test
    backbone: google-t5/t5-base
    protocol: untokenized
    columns: [low, middle, high]
    bin_edges: [3, 5]
    bin_sizes: [2227, 5017, 3787]
    notes:
      - The paper's counts by diameter add up to 11,031, and repeat two of those by re-entrancies.
    rows:
      - {label: SA-RGCN, system: sa_rgcn, values: [30.52, 34.41, 35.83]}
      - {label: SACA + DGP, system: saca_dgp, values: [31.14, 34.83, 36.55]}

  - paper: saca
    table: 6
    kind: reentrancies
    data: ent_desc
    split: test
    backbone: google-t5/t5-base
    protocol: untokenized
    columns: [low, middle, high]
    bin_edges: [5, 10]
    bin_sizes: [2277, 5017, 3787]
    rows:
      - {label: SA-RGCN, system: sa_rgcn, values: [27.57, 36.58, 37.17]}
      - {label: SACA + DGP, system: saca_dgp, values: [28.03, 37.17, 37.81]}

  - paper: saca
    table: 7
    kind: scores
    data: agenda
    split: test
    backbone: null
    protocol: untokenized
    columns: [bleu, meteor, rouge_l]
    rows:
      - {label: GraphWriter (Koncel-Kedziorski et al. 2019), system: graphwriter, cited: true, values: [14.30, 18.80, null]}
      - {label: GraphWriter, system: graphwriter, values: [14.13±0.10, 18.92±0.28, 27.61±0.16]}
      - {label: GraphWriter + SACA + DGP, system: graphwriter_saca_dgp, values: [15.59±0.35, 19.70±0.21, 28.47±0.14]}

  - paper: bdcc
    table: 2
    kind: statistics
    data: pathquestions
    split: test
    backbone: null
    protocol: pathquestions
    columns: &statistics [entities, relations, train, dev, test, triples, length]
    rows:
      - {label: PathQuestions, values: [7250, 378, 9793, 1000, 1000, 2.7, 14.0]}

  - paper: bdcc
    table: 2
    kind: statistics
    data: webnlg_v2
    split: test
    backbone: null
    protocol: coco
    columns: *statistics
    rows:
      - {label: WebNLG, values: [3114, 373, 34352, 4316, 4224, 2.9, 22.7]}

  - paper: bdcc
    table: 3
    kind: scores
    data: pathquestions
    split: test
    backbone: facebook/bart-base
    protocol: pathquestions
    columns: [bleu, meteor, rouge_l]
    notes:
      - JointGT's rows had further pre-training on graphs.
    rows:
      - {label: G2S, cited: true, values: [61.48, 44.57, 77.72]}
      - {label: T5, system: finetune, backbone: google-t5/t5-base, cited: true, values: [58.95, 44.72, 76.58]}
      - {label: BART, system: finetune, backbone: facebook/bart-base, cited: true, values: [63.74, 47.23, 77.76]}
      - {label: JointGT (BART), backbone: facebook/bart-base, cited: true, values: [65.89, 48.25, 78.87]}
      - {label: JointGT (T5), backbone: google-t5/t5-base, cited: true, values: [60.45, 45.38, 77.59]}
      - {label: Dual-path encoder, cited: true, values: [67.20, 48.56, 79.62]}
      - {label: CSAD, cited: true, values: [66.61, 49.12, 77.04]}
      - {label: BDCC, system: bdcc, values: [67.41, 49.63, 76.29]}

  - paper: bdcc
    table: 3
    kind: scores
    data: webnlg_v2
    split: test
    backbone: facebook/bart-base
    protocol: coco
    columns: [bleu, meteor, rouge_l]
    notes:
      - JointGT's rows had further pre-training on graphs.
    rows:
      - {label: GCN, cited: true, values: [60.80, 42.76, 71.13]}
      - {label: T5, system: finetune, backbone: google-t5/t5-base, cited: true, values: [64.42, 46.58, 74.77]}
      - {label: BART, system: finetune, backbone: facebook/bart-base, cited: true, values: [64.55, 46.51, 75.13]}
      - {label: KGPT, cited: true, values: [64.11, 46.30, 74.57]}
      - {label: JointGT (BART), backbone: facebook/bart-base, cited: true, values: [65.92, 47.15, 76.10]}
      - {label: JointGT (T5), backbone: google-t5/t5-base, cited: true, values: [66.14, 47.25, 75.91]}
      - {label: Dual-path encoder, cited: true, values: [66.41, 47.38, 76.18]}
      - {label: GAP, cited: true, values: [66.20, 46.77, 76.36]}
      - {label: BDCC, system: bdcc, values: [66.58, 47.44, 76.32]}

  - paper: bdcc
    table: 4
    kind: scores
    data: pathquestions
    split: test
    backbone: facebook/bart-base
    protocol: pathquestions
    columns: [total_millions, bleu, meteor, rouge_l, bertscore_p, bertscore_r, bertscore_f1]
    notes:
      - The paper prints BERTScore from 0 to 1, and does not name the model behind it.
    rows:
      - {label: T5, system: finetune, backbone: google-t5/t5-base, cited: true, values: [220, 58.95, 44.72, 76.58, null, null, null]}
      - {label: BART, system: finetune, backbone: facebook/bart-base, cited: true, values: [140, 63.74, 47.23, 77.76, null, null, null]}
      - {label: BDCC, system: bdcc, values: [166, 67.41, 49.63, 76.29, 90.10, 89.62, 89.72]}
      - {label: Concatenation, system: concat, values: [164, 65.86, 48.67, 76.58, 89.65, 89.14, 89.38]}
      - {label: GE, system: ge, values: [null, 65.37, 48.49, 76.10, 89.45, 89.07, 89.24]}
      - {label: LGE, system: lge, values: [160, 65.74, 48.63, 75.27, 89.81, 89.37, 89.57]}
      - {label: UGA, system: uga, values: [165, 65.91, 48.82, 75.62, 89.78, 89.40, 89.56]}
      - {label: UTA, system: uta, values: [165, 65.97, 48.93, 75.96, 89.87, 89.44, 89.36]}
