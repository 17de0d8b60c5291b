"""Runs a reproduction whose trials finish with given scores, without Ray or MLflow."""

from g2t_core.results import Latency, ParameterCounts
from g2t_core.serialization import to_dict
from g2t_platform.reproduction.preflight import run_preflight_checks
from g2t_platform.reproduction.run import register_reproduction, write_reproduction_report
from g2t_platform.reproduction.table_groups import parse_table_groups
from tests.support.fake_results import describe_corpus, make_trial_record, store_trial_record

PAPER_ARGUMENTS = "profile=paper metrics.names=bleu"


def make_bleu_function(base_score):
    """Return a `get_bleu` function that adds a tenth of the seed to `base_score`."""
    return lambda config, split: base_score + config.seed / 10


def run_fake_reproduction(storage, arguments, get_bleu=None):
    """Return the outcome of a reproduction whose trials score `get_bleu(config, split)`."""
    preflights = start_reproduction(storage, arguments)
    return finish_reproduction(storage, preflights, get_bleu or make_bleu_function(20))


def start_reproduction(storage, arguments):
    """Plan and register a reproduction, and return its preflight results."""
    preflights = run_preflight_checks(parse_table_groups(arguments.split()), storage, dry_run=False)
    register_reproduction(storage, preflights)
    for plan in list_plans(preflights):
        plan.sweep.record.save(storage)
    return preflights


def finish_reproduction(storage, preflights, get_bleu):
    """Store a result for every pending trial, write the report, and return the outcome."""
    for plan in list_plans(preflights):
        while pending := plan.sweep.list_trials_with_status("pending"):
            for name in pending:
                plan.sweep.results[name] = finish_trial(storage, plan.trials[name], get_bleu)
    return write_reproduction_report(storage, preflights)


def list_plans(preflights):
    return [preflight.plan for preflight in preflights if preflight.plan]


def finish_trial(storage, trial, get_bleu):
    """Store and return a record for `trial` whose predictions are the references."""
    config = trial.config
    predictions = {
        split: [example.texts[0] for example in examples[: config.eval.limit]]
        for split, examples in trial.corpus.splits.items()
        if split != "train"
    }
    total_count = 9_000_000 if config.composition.has_backbone else 1_500_000
    bertscore = {"bertscore_p": 91.0, "bertscore_r": 92.0, "bertscore_f1": 93.0}
    record = make_trial_record(
        trial.name,
        to_dict(config),
        describe_corpus(trial.corpus, config.metrics.protocol),
        predictions,
        scores={split: {"bleu": get_bleu(config, split)} | bertscore for split in predictions},
        parameters=ParameterCounts(total_count, trainable=1_500_000, added=1_500_000),
        latency=Latency(graphs=1, seconds=0.25, tokens=10),
    )
    return store_trial_record(storage, record)


def parse_table(markdown, title):
    """Return the rows of the one table whose title contains `title`, as cells by heading."""
    (section,) = (part for part in markdown.split("## ")[1:] if title in part.splitlines()[0])
    headings, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in section.splitlines()
        if line.startswith("|")
    )
    return [dict(zip(headings, row, strict=True)) for row in rows]
