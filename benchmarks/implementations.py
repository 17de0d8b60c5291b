"""The implementations to compare. Each builds a function to time on a list of examples.

That function returns what the implementations must agree on: the texts, or the loss without
dropout of the warm-up batch.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from benchmarks.reference.inputs import build_token_edges
from benchmarks.reference.model import ReferenceModel
from benchmarks.reference.training import Pairs, ReferenceTrainer
from benchmarks.setup import DGP_LAMBDA, Setup
from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.data.codec import EncodedGraph
from g2t_core.decoding.generator import Generator
from g2t_core.graph import Example, Graph
from g2t_core.models.linear import Linear
from g2t_core.models.loading import Manifest
from g2t_core.serialization import to_dict
from g2t_core.training.train_config import TrainConfig
from g2t_core.training.update import Updater

Runner = Callable[[Sequence[Example]], Any]
LR = 1e-5


def build_g2t_trainer(setup: Setup) -> Runner:
    """Return a runner that trains with g2t's updater."""
    model = setup.model
    start = setup.codec.start
    update = Updater(model, start, TrainConfig(), DGP_LAMBDA, seed=0)

    def compute_loss(pairs: Pairs) -> float:
        sources, targets = zip(*pairs, strict=True)
        texts = TextBatch.from_targets(targets, start, model.device)
        losses = model.eval()(GraphBatch.from_sources(sources, model.device), texts)
        return float(losses.compute_total(DGP_LAMBDA)) / len(texts.labels)

    return _build_training_runner(setup, compute_loss, lambda pairs, step: update(pairs, step, LR))


def build_stock_trainer(setup: Setup) -> Runner:
    """Return a runner that trains with transformers and PyTorch Geometric."""
    stock = ReferenceModel(setup.pretrained, setup.model)
    trainer = ReferenceTrainer(
        stock, TrainConfig(), DGP_LAMBDA, setup.workload.stock_microbatch_size
    )
    return _build_training_runner(
        setup, trainer.compute_loss, lambda pairs, step: trainer.run_step(pairs, LR)
    )


def _build_training_runner(
    setup: Setup, compute_loss: Callable[[Pairs], Any], run_step: Callable[[Pairs, int], Any]
) -> Runner:
    """Return a runner that calls `run_step` on each batch. Tokenisation is not timed."""
    codec = setup.codec
    size = setup.workload.batch
    encoded = {
        e: (codec.encode(e.graph), codec.encode_texts(e.graph, e.texts)[0])
        for examples in setup.repeats
        for e in examples
    }
    for source, _ in encoded.values():
        build_token_edges(source)
    with torch.no_grad():
        initial_loss = float(compute_loss([encoded[example] for example in setup.repeats[0]]))

    def run(examples: Sequence[Example]) -> float:
        for start in range(0, len(examples), size):
            run_step([encoded[example] for example in examples[start : start + size]], start)
        return initial_loss

    return run


def build_g2t_decoder(setup: Setup) -> Runner:
    """Return a runner that decodes with g2t's beam search."""
    manifest = Manifest(setup.config, to_dict(setup.decode))
    generator = Generator(setup.model.eval(), setup.codec, manifest)

    def run(examples: Sequence[Example]) -> list[str]:
        graphs = [example.graph for example in examples]
        batches = [[graph] for graph in graphs] if setup.workload.batch == 1 else [graphs]
        return [text for batch in batches for text in generator.generate(batch, raw=True)]

    return run


def build_headless_decoder(setup: Setup) -> Runner:
    """Return a g2t decoder without the SACA head, to measure the head's cost."""
    setup.model.head = None
    return build_g2t_decoder(setup)


def build_stock_decoder(setup: Setup) -> Runner:
    """Return a runner that decodes with transformers' `generate`."""
    stock = ReferenceModel(setup.pretrained, setup.model)
    stock.train(False)
    return _build_decoding_runner(
        setup, lambda sources: stock.generate(sources, setup.codec, setup.decode)
    )


def build_ctranslate2_decoder(setup: Setup) -> Runner:
    """Return a runner that decodes with CTranslate2, converting the model on first use."""
    import ctranslate2

    directory = setup.directory / "transformers"
    converted_directory = setup.directory / "ctranslate2"
    if not converted_directory.exists():
        Generator(setup.model, setup.codec, Manifest(setup.config, to_dict(setup.decode))).save(
            directory
        )
        ctranslate2.converters.TransformersConverter(str(directory)).convert(
            str(converted_directory)
        )
    translator = ctranslate2.Translator(
        str(converted_directory),
        setup.model.device.type,
        compute_type="float32",
        intra_threads=torch.get_num_threads(),
    )
    codec: Any = setup.codec
    decode_config = setup.decode
    id_to_token = codec.tokenizer.id_to_token
    del setup.model, setup.pretrained

    def search(sources: Sequence[EncodedGraph]) -> list[list[int]]:
        results = translator.translate_batch(
            [[*map(id_to_token, source.ids)] for source in sources],
            [[] if codec.first is None else [id_to_token(codec.first)]] * len(sources),
            beam_size=decode_config.beams,
            max_decoding_length=decode_config.max_tokens,
            min_decoding_length=decode_config.min_tokens,
        )
        return [[*map(codec.tokenizer.token_to_id, each.hypotheses[0])] for each in results]

    return _build_decoding_runner(setup, search)


def _build_decoding_runner(
    setup: Setup, search: Callable[[Sequence[EncodedGraph]], list[list[int]]]
) -> Runner:
    """Return a runner that calls `search` on batches of graphs sorted by length."""

    def run(examples: Sequence[Example]) -> list[str]:
        sources = {example.graph: setup.codec.encode(example.graph) for example in examples}
        graphs = sorted((e.graph for e in examples), key=lambda graph: len(sources[graph].ids))
        texts: dict[Graph, str] = {}
        for start in range(0, len(graphs), setup.workload.batch):
            batch = graphs[start : start + setup.workload.batch]
            for graph, ids in zip(batch, search([sources[g] for g in batch]), strict=True):
                texts[graph] = setup.codec.decode(graph, ids)
        return [texts[example.graph] for example in examples]

    return run


def use_g2t_kernels(build_runner: Callable[[Setup], Runner], setup: Setup) -> Runner:
    """Return the stock runner of `build_runner`, with transformers' linear layers on oneDNN."""
    for parent in list(setup.pretrained.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, torch.nn.Linear):
                setattr(parent, name, Linear.from_shared_weights(layer))
    return build_runner(setup)


IMPLEMENTATIONS: dict[tuple[str, str], Callable[[Setup], Runner]] = {
    ("train", "g2t"): build_g2t_trainer,
    ("train", "stock"): build_stock_trainer,
    ("train", "stock_onednn"): partial(use_g2t_kernels, build_stock_trainer),
    ("decode", "g2t"): build_g2t_decoder,
    ("decode", "stock"): build_stock_decoder,
    ("decode", "stock_onednn"): partial(use_g2t_kernels, build_stock_decoder),
    ("decode", "ctranslate2"): build_ctranslate2_decoder,
    ("decode", "sa_rgcn"): build_headless_decoder,
}
