# Tables 2 to 4 of the BDCC paper, on PathQuestions. Its T5 and BART rows are `finetune`.
grid:
  - {system: finetune, backbone: facebook/bart-base}
  - {system: finetune, backbone: google-t5/t5-base}
  - {system: [lge, ge, concat, uga, uta, bdcc]}

input.markers: true

profiles:
  paper: {data: pathquestions}
  quick: {seeds: 2, backbone: google-t5/t5-small}
