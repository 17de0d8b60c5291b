"""The benchmark's workloads, each with its peers and the target ratios."""

from dataclasses import dataclass

T5_SMALL = "google-t5/t5-small"
T5_LARGE = "google-t5/t5-large"
BART = "facebook/bart-base"


@dataclass(frozen=True)
class Workload:
    """One task on one system, backbone and dataset."""

    task: str
    """`train` or `decode`."""
    system: str
    backbone: str
    data: str
    batch: int
    """The batch size of training and of the peers' decoding. g2t's decoder obeys only 1."""
    examples: int
    """The number of examples in one repeat. Every repeat has other examples."""
    targets: tuple[tuple[str, float], ...]
    """Each peer, with the target ratio of its time to g2t's.

    `stock_onednn` is `stock` with g2t's matrix kernels, whose gain depends on the processor.
    """
    tokens: int | None = None
    """Decode exactly this many tokens, with no training first."""

    stock_microbatch_size: int | None = None
    """Examples that the stock stack computes at once, where a batch does not fit in 24 GB."""

    def __str__(self) -> str:
        task = "Train" if self.task == "train" else "Beam 5"
        backbone = self.backbone.rpartition("/")[2]
        return f"{task} `{self.system}`, {backbone}, {self.data}, batch {self.batch}"


PLAIN_DECODING_TARGETS = (("stock", 3.5), ("stock_onednn", 3.5), ("ctranslate2", 1.0))
WORKLOADS = {
    "finetune": Workload(
        "train", "finetune", T5_SMALL, "webnlg_v2", 32, 32, (("stock", 2.5), ("stock_onednn", 2.5))
    ),
    "bdcc": Workload("train", "bdcc", BART, "pathquestions", 32, 32, (("stock", 2),)),
    "dgp": Workload("train", "saca_dgp", T5_SMALL, "webnlg_v2", 4, 24, (("stock", 2.5),)),
    "dgp_amr": Workload("train", "saca_dgp", T5_SMALL, "amr_bio", 4, 8, (("stock", 4),)),
    "dgp_agenda": Workload(
        "train", "saca_dgp", T5_SMALL, "agenda", 4, 4, (("stock", 4),), stock_microbatch_size=1
    ),
    "beam_t5": Workload(
        "decode", "finetune", T5_SMALL, "webnlg_v2", 32, 96, PLAIN_DECODING_TARGETS
    ),
    "beam_bart": Workload(
        "decode", "finetune", BART, "pathquestions", 32, 96, PLAIN_DECODING_TARGETS
    ),
    "beam_dgp": Workload("decode", "saca_dgp", T5_SMALL, "webnlg_v2", 32, 64, (("stock", 4),)),
    "single": Workload("decode", "finetune", T5_SMALL, "webnlg_v2", 1, 8, (("stock", 2),)),
    "head": Workload(
        "decode", "saca_dgp", T5_LARGE, "webnlg_v2", 1, 3, (("sa_rgcn", 1 / 1.04),), 32
    ),
}
GPU_WORKLOADS = {
    "dgp_large": Workload("train", "saca_dgp", T5_LARGE, "amr_bio", 4, 80, (("stock", 3),)),
    "beam_large": Workload(
        "decode", "saca_dgp", T5_LARGE, "webnlg_v2", 32, 256, (("stock", 4),), 32
    ),
}


@dataclass(frozen=True)
class Options:
    """The command line's settings, which apply to every workload."""

    device: str = "cpu"
    repeats: int = 3
    random_weights: bool = False
    """Use random backbones of the same shapes, for a machine that has no pre-trained ones."""
