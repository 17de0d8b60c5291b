"""Stores results with given scores for a plan's trials, and parses the reported table."""

from g2t_core.serialization import to_dict
from g2t_platform.results.sweep import Sweep
from tests.support.fake_results import make_trial_record, store_trial_record


def finish_trial(plan, storage, temp_directory, name, dev_bleu, test_bleu, **result_overrides):
    """Store a result for the trial `name`, save the sweep's record and reload `plan.sweep`."""
    result = {
        "scores": {"dev": {"bleu": dev_bleu}, "test": {"bleu": test_bleu, "chrf++": test_bleu + 1}},
        "signatures": {"dev": "fake", "test": "fake"},
        "curves": [{"step": 1, "loss": 2.0}, {"step": 2, "loss": 1.0, "dev_bleu": dev_bleu}],
        "truncated": {"train": 3, "dev": 0, "test": 1},
    } | result_overrides
    model_directory = temp_directory / "model"
    model_directory.mkdir(exist_ok=True)
    (model_directory / "weights").write_text(name)
    predictions = {"dev": ["a", "b"], "test": ["Łódź", "two\nlines"]}
    record = make_trial_record(name, to_dict(plan.trials[name].config), None, predictions, **result)
    store_trial_record(storage, record, model_directory)
    plan.sweep.record.save(storage)
    plan.sweep = Sweep.load(storage, plan.sweep.record)


def finish_dgp_sweep(plan, storage, temp_directory):
    """Finish a plan of the `dgp` sweep, with the second λ best on dev and the first on test."""
    baseline_row, searched_row = plan.sweep.record.rows
    for name, test_bleu in zip(baseline_row.candidates[0].trials, [10, 20, 30, 40], strict=True):
        finish_trial(plan, storage, temp_directory, name, 5, test_bleu)
    scores = [(1, 99.99), (4, 31), (3, 77.77), (2, 88.88)]
    for candidate, (dev_bleu, test_bleu) in zip(searched_row.candidates, scores, strict=True):
        finish_trial(plan, storage, temp_directory, candidate.trials[0], dev_bleu, test_bleu)
    for name, test_bleu in zip(searched_row.candidates[1].trials[1:], [32, 33, 34], strict=True):
        finish_trial(plan, storage, temp_directory, name, 4, test_bleu)


def parse_table_row(markdown, system):
    """Return the cells of the row of `system` in the last table of `markdown`, by column name."""
    lines = markdown[markdown.rindex("| system") :].splitlines()
    header, *rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")
    ]
    return dict(zip(header, next(row for row in rows if row[0] == system), strict=True))
