plugins: [smoothing.py, length_error.py]
metrics.names: [bleu, length_error]
grid:
  system: [finetune, smoothing]
candidates:
  model.smoothing.rounds: [1, 2]
