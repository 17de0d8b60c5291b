"""The definitions that the page shows for its systems, metrics and abbreviations."""

from g2t_core.results import SelectionScore
from g2t_platform.reports.display_names import LAMBDA_KEY, SYSTEM_NAMES
from g2t_platform.reports.origin import ORIGIN_COLUMN, Origin
from g2t_platform.reports.table import Table, get_metric_heading

LAMBDA_DEFINITION = "λ is the weight of the loss on the gates of dynamic graph pruning (DGP)."
_SACA = "structure-aware cross-attention (SACA)"
_DGP = "dynamic graph pruning (DGP), which gates each node at each decoding step"
_SYSTEM_DEFINITIONS = {
    "finetune": "the whole backbone, fine-tuned on the linearised graph",
    "adapt": "feed-forward adapters in a frozen backbone",
    "sa_rgcn": "structural adapters, which are relational graph convolutions, in a frozen backbone",
    "saca": f"structural adapters with {_SACA}",
    "saca_dgp": f"structural adapters with {_SACA} and {_DGP}",
    "saca_dgp_ffn": f"feed-forward adapters with {_SACA} and {_DGP}",
    "saca_dgp_sparse": f"{_SACA} and dynamic graph pruning (DGP), which skips the pruned nodes",
    "lge": "the linearised graph encoder alone",
    "ge": "the graph encoder alone",
    "concat": "the graph and linearised graph encoders, concatenated without cross-attention",
    "uga": "both encoders, with unidirectional cross-attention in the graph branch",
    "uta": "both encoders, with unidirectional cross-attention in the text branch",
    "bdcc": "bidirectional dual cross-attention and concatenation of a graph and a text encoder",
    "graphwriter": "a graph transformer and a recurrent decoder, trained without a backbone",
    "graphwriter_saca_dgp": f"GraphWriter with {_SACA} and {_DGP}",
}
_METRIC_DEFINITIONS = {
    "bleu": "Precision of word 1- to 4-grams against the references, with a brevity penalty.",
    "chrf++": "F-score of character n-grams and of word 1- and 2-grams against the references.",
    "meteor": "Word alignment with the references that accepts stems, synonyms and paraphrases.",
    "rouge_l": "F-score of the longest common subsequence with the references.",
    "parent": "F-score of n-grams against both the references and the graph.",
    "bertscore_p": "Precision of tokens matched to a reference by embedding similarity.",
    "bertscore_r": "Recall of a reference's tokens, matched by embedding similarity.",
    "bertscore_f1": "F1 of tokens matched to a reference by embedding similarity.",
    "distinct_1": "Distinct words as a percentage of all output words. It measures variety.",
    "distinct_2": "Distinct word pairs as a percentage of all output pairs. It measures variety.",
    "m": "Smatch F1 between the input AMR and the AMR parsed from the output.",
    "faithfulness": "Agreement with the graph, judged by rules and an entailment model.",
    "omission_rate": "Percentage of triples that the outputs do not state. Lower is better.",
    "sacrebleu": "BLEU with sacreBLEU's standard cased tokenisation, whatever the protocol.",
}
_COLUMN_DEFINITIONS = {
    LAMBDA_KEY: LAMBDA_DEFINITION,
    **{get_metric_heading(metric): text for metric, text in _METRIC_DEFINITIONS.items()},
}


def get_column_definition(column: str) -> str | None:
    """Return the definition of a column's metric or setting, or None if it needs none."""
    return _COLUMN_DEFINITIONS.get(_remove_split(column))


def build_definitions(table: Table) -> dict[str, str]:
    """Return the definitions of the built-in systems and of the columns in `table`, by term."""
    systems = (
        str(row.get("system"))
        for row in table.rows
        if row.get(ORIGIN_COLUMN) != Origin(is_imported=True)
    )
    definitions = {
        system: f"{SYSTEM_NAMES[system]}: {_SYSTEM_DEFINITIONS[system]}."
        for system in systems
        if system in _SYSTEM_DEFINITIONS
    }
    for column in table.columns:
        if definition := get_column_definition(column):
            definitions[_remove_split(column)] = definition
    return definitions


def describe_selection(selection: SelectionScore) -> str:
    """Return the sentences that say how `selection` was measured, and whether lower is better."""
    direction = "" if selection.higher_is_better else " Lower is better."
    return (
        f"Scored on {selection.graphs:,} dev graphs under protocol {selection.protocol}.{direction}"
    )


def _remove_split(column: str) -> str:
    """Return `column` without a leading `dev` or `test`."""
    return column.removeprefix("dev ").removeprefix("test ")
