"""The named datasets: their original file layouts, expected contents and download URLs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from g2t_core.data.corpus import SPLITS, Corpus, compute_fingerprint
from g2t_core.data.readers import read_examples
from g2t_core.data.readers.config import DEFAULT_READ_CONFIG, ReadConfig
from g2t_core.graph import Example

SAMPLE_DIRECTORY = Path(__file__).parent / "sample"


@dataclass(frozen=True)
class SplitSpec:
    """The files of one split of a named dataset, and the content that they must have."""

    patterns: tuple[str, ...]
    """Globs in the dataset's directory. The first that matches is used; `*` also matches `/`."""
    graph_count: int | None = None
    """The number of graphs in the published split."""
    fingerprint: str | None = None
    """The hash of the parsed examples. It verifies a download, as no archive has a checksum."""
    companion_patterns: tuple[str, ...] = ()
    """Patterns of further files that the reader opens."""

    @property
    def is_verified(self) -> bool:
        """Whether g2t has read the real split. If not, `graphs` is the authors' stated count."""
        return self.fingerprint is not None

    def match_files(self, names: Iterable[str]) -> list[str]:
        """Return the sorted, non-hidden `names` that match the first pattern with any match.

        >>> SplitSpec(("dev.json", "val.json")).match_files(["test.json", "val.json"])
        ['val.json']
        """
        visible = sorted(name for name in names if "/." not in f"/{name}")
        matches = (
            [name for name in visible if fnmatchcase(name, pattern)] for pattern in self.patterns
        )
        return next(filter(None, matches), [])

    def list_required_files(self, names: Sequence[str]) -> list[str]:
        """Return the `names` that reading this split opens, including companion files."""
        companions = (
            name
            for pattern in self.companion_patterns
            for name in SplitSpec((pattern,)).match_files(names)
        )
        return sorted({*self.match_files(names), *companions})

    def read_examples(
        self, directory: Path, names: Iterable[str], config: ReadConfig = DEFAULT_READ_CONFIG
    ) -> tuple[Example, ...]:
        """Read this split's examples from `directory`, whose files are listed in `names`."""
        paths = (directory / name for name in self.match_files(names))
        return tuple(example for path in paths for example in read_examples(path, config))

    def describe_mismatch(self, examples: Sequence[Example]) -> str | None:
        """Return how `examples` differ from the published split, or None if they match."""
        if self.graph_count is not None and len(examples) != self.graph_count:
            return f"has {len(examples):,} graphs where the published one has {self.graph_count:,}"
        if self.fingerprint and compute_fingerprint(examples) != self.fingerprint:
            return "has other graphs or texts than the published one"
        return None


@dataclass(frozen=True)
class Download:
    """The URL of a file or an archive that holds all or part of a dataset."""

    url: str
    directory: str | None = None
    """For an archive, the directory that holds the dataset, at any depth; "" for all of it."""


@dataclass(frozen=True)
class Dataset:
    """A named dataset: its description, splits, downloads and evaluation protocol."""

    description: str
    credit: str
    splits: Mapping[str, SplitSpec]
    downloads: tuple[Download, ...] = ()
    protocol: str = Corpus.protocol
    license_url: str = ""
    """Where to get a dataset that is not public."""
    download_notice: str = ""
    """A known problem with the download host, shown when a download fails."""


def _build_webnlg_split(split: str, release: str, graph_count: int, fingerprint: str) -> SplitSpec:
    """Return the specification of one split of a WebNLG `release`."""
    # The 2017 test directory holds the same graphs several times, with and without texts.
    files = "testdata_with_lex.xml" if "2017" in release and split == "test" else "*.xml"
    return SplitSpec((f"{split}/{files}", f"*{release}/{split}/{files}"), graph_count, fingerprint)


def _build_ent_desc_split(split: str, graph_count: int) -> SplitSpec:
    """Return the specification of one ENT-DESC split, whose files may be zipped."""
    triples, entities = f"{split}-triples.txt", f"{split}-entity.txt"
    patterns = (triples, f"{triples}.zip", entities, f"{entities}.zip")
    return SplitSpec(
        patterns, graph_count, companion_patterns=(f"{entities}*", f"{split}?surface.pp.txt*")
    )


def _build_ldc_split(directory: str, graph_count: int) -> SplitSpec:
    """Return the specification of the LDC2020T02 split in `directory`."""
    # StructAdapt, which the SACA paper follows, reads the aligned files.
    return SplitSpec(
        tuple(f"*{form}/split/{directory}/*.txt" for form in ("alignments", "amrs")), graph_count
    )


_WEBNLG_COMMIT = "587fa698bec705efbefe72a235a6019c2b9b8b6c"
_WEBNLG = (
    "https://gitlab.com/shimorina/webnlg-dataset/-/archive/"
    f"{_WEBNLG_COMMIT}/webnlg-dataset-{_WEBNLG_COMMIT}.zip"
)
_PATHQUESTIONS = (
    "https://raw.githubusercontent.com/jordane95/GR-for-KBQG/"
    "26c8afb523cac85e2587ea8e7852ad6d075abe31/data/pq"
)
_PATHQUESTIONS_TRAIN = "sbert_train_for_graph_retrieval.json"
_ENT_DESC = (
    "https://github.com/LiyingCheng95/EntityDescriptionGeneration/archive/"
    "44a0bace8be423a04f1b26d70b2ddf493e5cd43f.zip"
)
_AGENDA = (
    "https://raw.githubusercontent.com/rikdz/GraphWriter/"
    "f228420aa48697dfb7a1ced3a62f955031664ed3/data/unprocessed.tar.gz"
)
_ISI = "https://amr.isi.edu/download"
_ISI_NOTICE = "amr.isi.edu is reported down since 2024, so use a mirror or a web archive"
_ISI_SPLITS = ("training", "dev", "test")

DATASETS = {
    "sample": Dataset(
        "Small graphs about fictional entities",
        "bundled, model-written",
        {split: SplitSpec((f"{split}.jsonl",)) for split in SPLITS},
    ),
    "webnlg_v2": Dataset(
        "DBpedia triples to text",
        "Gardent, Shimorina et al.; CC BY-NC-SA 4.0",
        {
            "train": _build_webnlg_split("train", "release_v2/xml", 12_876, "a10baf0de7add844"),
            "dev": _build_webnlg_split("dev", "release_v2/xml", 1_619, "e18cbe9a74ebfa51"),
            "test": _build_webnlg_split("test", "release_v2/xml", 1_600, "fc2f8b76950d903d"),
        },
        (Download(_WEBNLG, "release_v2/xml"),),
        protocol="coco",
    ),
    "webnlg_2017": Dataset(
        "The 2017 challenge, with unseen categories",
        "Gardent, Shimorina et al.; CC BY-NC-SA 4.0",
        {
            "train": _build_webnlg_split(
                "train", "webnlg_challenge_2017", 6_940, "d3d42e0edff152a2"
            ),
            "dev": _build_webnlg_split("dev", "webnlg_challenge_2017", 872, "4bf05828036ac618"),
            "test": _build_webnlg_split("test", "webnlg_challenge_2017", 1_862, "c6b0ddf47facc7e2"),
        },
        (Download(_WEBNLG, "webnlg_challenge_2017"),),
        protocol="webnlg2017",
    ),
    "pathquestions": Dataset(
        "Freebase paths to questions",
        "Zhou et al., split by Kumar et al.; no licence stated",
        {
            "train": SplitSpec(("train.json", _PATHQUESTIONS_TRAIN), 9_793, "157af0695cec0404"),
            "dev": SplitSpec(("dev.json", "val.json"), 1_000, "bbd4900bffef6873"),
            "test": SplitSpec(("test.json",), 1_000, "322f7cf8e44a74a7"),
        },
        tuple(
            Download(f"{_PATHQUESTIONS}/{name}")
            for name in (_PATHQUESTIONS_TRAIN, "dev.json", "test.json")
        ),
        protocol="pathquestions",
    ),
    "ent_desc": Dataset(
        "Wikidata neighbourhoods to Wikipedia leads",
        "Cheng et al.; no licence stated",
        {
            # The author's count for the pinned commit. The paper states 88,650.
            "train": _build_ent_desc_split("train", 88_652),
            "dev": _build_ent_desc_split("dev", 11_081),
            "test": _build_ent_desc_split("test", 11_081),
        },
        (Download(_ENT_DESC, "sockeye/data/ENT-DESC dataset"),),
        protocol="untokenized",
    ),
    "ldc2020t02": Dataset(
        "AMR 3.0",
        "Knight et al.; licensed by the LDC",
        {
            "train": _build_ldc_split("training", 55_635),
            "dev": _build_ldc_split("dev", 1_722),
            "test": _build_ldc_split("test", 1_898),
        },
        license_url="https://catalog.ldc.upenn.edu/LDC2020T02",
    ),
    "amr_little_prince": Dataset(
        "The Little Prince in AMR",
        "ISI AMR bank 1.6; no licence stated",
        {
            "train": SplitSpec(("amr-bank-struct-v1.6-training.txt",), 1_274, "bf485e466291cf38"),
            "dev": SplitSpec(("amr-bank-struct-v1.6-dev.txt",), 145, "0ceabf4638ba289e"),
            "test": SplitSpec(("amr-bank-struct-v1.6-test.txt",), 143, "367b160a6ed7cbe3"),
        },
        tuple(Download(f"{_ISI}/amr-bank-struct-v1.6-{split}.txt") for split in _ISI_SPLITS),
        download_notice=_ISI_NOTICE,
    ),
    "amr_bio": Dataset(
        "Cancer research papers in AMR",
        "ISI Bio AMR; no licence stated",
        {
            "train": SplitSpec(("amr-release-training-bio.txt",), 5_452),
            "dev": SplitSpec(("amr-release-dev-bio.txt",), 500, "b27664e198aa750a"),
            "test": SplitSpec(("amr-release-test-bio.txt",), 500, "5b094b793dbc24b5"),
        },
        tuple(Download(f"{_ISI}/2016-03-14/amr-release-{split}-bio.txt") for split in _ISI_SPLITS),
        download_notice=_ISI_NOTICE,
    ),
    "agenda": Dataset(
        "Scientific graphs and titles to abstracts",
        "Koncel-Kedziorski et al.; no licence stated",
        {
            "train": SplitSpec(("*unprocessed.train.json",), 38_720),
            "dev": SplitSpec(("*unprocessed.val.json",), 1_000, "ac99947a1fc758ce"),
            "test": SplitSpec(("*unprocessed.test.json",), 1_000, "a85cb6c200c6946f"),
        },
        (Download(_AGENDA, ""),),
        protocol="untokenized",
    ),
}
