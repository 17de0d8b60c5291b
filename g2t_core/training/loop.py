"""The training loop of a trial group: step, validate, save. A single trial is a group of one."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from g2t_core.decoding.batches import ProgressCallback
from g2t_core.training.group_update import GroupUpdater
from g2t_core.training.member import Member, Validation
from g2t_core.training.progress import Progress, TrainingStopped, make_decode_callback

__all__ = ["Progress", "TrainingStopped", "make_decode_callback", "train_members"]

ValidationCallback = Callable[[Sequence[Member], ProgressCallback], Sequence[Validation]]
"""Decodes and scores the dev split with the current weights of each given member."""


def train_members(members: Sequence[Member], validate: ValidationCallback) -> Iterator[Member]:
    """Train `members` as one batch, and yield each as soon as it is finished.

    A yielded member has the weights with its best dev score, or without validation its last.
    """
    while members:
        if not any(member.is_finished for member in members):
            _train_until_first_finishes(members, validate)
        finished_members = [member for member in members if member.is_finished]
        members = [member for member in members if not member.is_finished]
        for member in finished_members:
            member.finish_training()
            yield member


def _train_until_first_finishes(members: Sequence[Member], validate: ValidationCallback) -> None:
    """Run steps for all `members` until at least one of them is finished."""
    previous_time = time.monotonic()
    updater = GroupUpdater([member.updater for member in members])
    while not any(member.is_finished for member in members):
        batches, steps, rates = zip(*(member.get_next_update() for member in members), strict=True)
        for member, sums, lr in zip(members, updater(batches, steps, rates), rates, strict=True):
            with member.catch_errors():
                member.record_update(sums, lr)
        validations = _validate_members(members, validate)
        current_time = time.monotonic()
        for member in members:
            if member.error is None:
                with member.catch_errors():
                    member.finish_step(validations.get(member), current_time - previous_time)
        previous_time = current_time
    updater.release_weights()


def _validate_members(
    members: Sequence[Member], validate: ValidationCallback
) -> dict[Member, Validation]:
    """Return the validation of each member whose step is due for one."""
    due_members = [member for member in members if member.should_validate]

    def report_decoding(fraction: float) -> None:
        """Report `fraction` for each member, and cancel the decoding if all have stopped."""
        for member in due_members:
            if member.error is None:
                with member.catch_errors():
                    member.report_decoding(fraction)
        if all(member.error for member in due_members):
            raise TrainingStopped

    if due_members:
        with suppress(TrainingStopped):
            return dict(zip(due_members, validate(due_members, report_decoding), strict=True))
    return {}
