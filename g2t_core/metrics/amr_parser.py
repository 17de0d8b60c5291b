"""Parses sentences to AMRs, with a sequence-to-sequence model that writes amrlib's notation."""

import re
from collections.abc import Sequence
from typing import Any

import penman

from g2t_core.auto_models import get_device_name, load_pretrained, load_tokenizer

BEAM_COUNT = 4
_BATCH_SIZE = 16
_TOKEN = re.compile(r'"[^"]*"|[()]|[^\s()]+')
_CONSTANT = re.compile(r'".*|[-+]|[-+.]?\d.*|imperative|interrogative|expressive')


def load_tokenizer_and_settings(name: str) -> tuple[Any, dict[str, Any]]:
    """Return the tokenizer of the parser `name`, and amrlib's settings from its config."""
    from transformers import AutoConfig

    tasks = getattr(load_pretrained(AutoConfig, name), "task_specific_params", None) or {}
    # amrlib's models name a tokenizer and do not include it. Its oldest parser uses the second key.
    settings = tasks.get("parse_amr") or tasks.get("translation_amr_to_text") or {}
    tokenizer_name = settings.get("tok_name_or_path") or settings.get("model_name_or_path") or name
    return load_tokenizer(tokenizer_name), settings


def parse_sentences(sentences: Sequence[str], name: str) -> list[penman.Graph]:
    """Return each sentence's AMR from the parser `name`: the best beam that has triples.

    The graph is empty if the sentence is blank, or if no beam has triples.
    """
    from tqdm import tqdm
    from transformers import AutoModelForSeq2SeqLM

    model = load_pretrained(AutoModelForSeq2SeqLM, name).to(get_device_name())
    tokenizer, settings = load_tokenizer_and_settings(name)
    distinct_sentences = sorted(
        set(filter(str.strip, sentences)), key=lambda text: (len(text), text)
    )
    parses = {}
    for start in tqdm(
        range(0, len(distinct_sentences), _BATCH_SIZE), "Parsing", disable=None, leave=False
    ):
        batch = distinct_sentences[start : start + _BATCH_SIZE]
        inputs = tokenizer(
            batch,
            padding=True,
            truncation=True,
            max_length=settings.get("max_in_len"),
            return_tensors="pt",
        ).to(model.device)
        outputs = model.generate(
            input_ids=inputs.input_ids,
            attention_mask=inputs.attention_mask,
            max_length=settings.get("max_out_len", 512),
            num_beams=BEAM_COUNT,
            num_return_sequences=BEAM_COUNT,
            early_stopping=True,
            do_sample=False,
            no_repeat_ngram_size=0,
        )
        texts = tokenizer.batch_decode(outputs, skip_special_tokens=True)
        graphs = [deserialize_amr(text) for text in texts]
        for row, sentence in enumerate(batch):
            beams = graphs[row * BEAM_COUNT : (row + 1) * BEAM_COUNT]
            parses[sentence] = next((graph for graph in beams if graph.triples), beams[0])
    return [parses.get(sentence, penman.Graph()) for sentence in sentences]


def deserialize_amr(text: str) -> penman.Graph:
    """Parse amrlib's notation, which has no variables and numbers equal concepts `_0`, `_1`.

    Models miscount parentheses, so misplaced tokens are skipped.

    >>> text = "( want-01 :ARG0 ( boy_0 ) :ARG1 ( go-02 :ARG0 boy_0 :polarity - )"
    >>> print(penman.encode(deserialize_amr(text), indent=None))
    (v0 / want-01 :ARG0 (v1 / boy) :ARG1 (v2 / go-02 :ARG0 v1 :polarity -))
    """
    variables: dict[str, str] = {}
    triples = []
    path: list[str] = []
    role = previous_token = ""
    for token in _TOKEN.findall(text):
        if token == ")":
            path = path[:-1] or path  # The root is never closed.
            role = ""
        elif token.startswith(":"):
            role = token if path else ""
        elif previous_token != "(" and _CONSTANT.fullmatch(token):
            if role:
                triples.append((path[-1], role, token))
            role = ""
        elif token != "(" and (role or not path):
            is_new = token not in variables
            variable = variables.setdefault(token, f"v{len(variables)}")
            if role:
                triples.append((path[-1], role, variable))
            if is_new:
                triples.append((variable, ":instance", re.sub(r"_\d+$", "", token)))
            if previous_token == "(" or not path:
                path.append(variable)
            role = ""
        previous_token = token
    return penman.Graph(triples)
