# Tables 2 and 3 of the BDCC paper, on WebNLG. Its T5 and BART rows are `finetune`.
grid:
  - {system: finetune, backbone: facebook/bart-base}
  - {system: finetune, backbone: google-t5/t5-base}
  - {system: bdcc}

input.markers: true

profiles:
  paper: {data: webnlg_v2}
  quick: {seeds: 2, backbone: google-t5/t5-small}
