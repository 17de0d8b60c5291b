from hypothesis import given
from hypothesis import strategies as st

from g2t_platform.workers.job_queue import GROUPING_DELAY_SECONDS, JobQueue
from g2t_platform.workers.jobs import TrialJob, TrialOutcome, WorkerFailure

LATER = 100


def make_job(name, group_key="adapters", size=4, model=None):
    return TrialJob(name, model or name, None, None, True, group_key, size)


def make_queue(jobs, retries=1):
    queue = JobQueue(retries)
    queue.submit_jobs(jobs, now=0)
    return queue


def take_names(queue, worker=0, now=LATER):
    return "".join(job.name for job in queue.assign_group(worker, now))


def test_group_has_one_key_and_at_most_its_size():
    jobs = [make_job("a"), make_job("x", None), *map(make_job, "bcde"), make_job("y", None)]
    queue = make_queue(jobs)
    assert [take_names(queue, worker) for worker in range(5)] == ["abcd", "x", "e", "y", ""]


def test_incomplete_group_waits_briefly_for_more_members():
    queue = make_queue([make_job("a")])
    assert take_names(queue, now=1) == ""
    queue.submit_jobs([make_job("b")], now=1)
    assert take_names(queue, now=1 + GROUPING_DELAY_SECONDS) == "ab"


def test_second_trial_of_a_model_waits_for_its_training():
    queue = make_queue([make_job("a", model="m"), make_job("b", model="m")])
    assert (take_names(queue, 0), take_names(queue, 1)) == ("a", "")
    queue.end_job(0, TrialOutcome("a"))
    assert take_names(queue, 1) == "b"


def test_out_of_memory_also_shrinks_later_groups():
    queue = make_queue(list(map(make_job, "abcdefgh")))
    take_names(queue)
    queue.handle_failure(0, WorkerFailure("out of memory", is_out_of_memory=True))
    assert [take_names(queue, worker) for worker in range(4)] == ["ab", "cd", "ef", "gh"]


def test_worker_that_cannot_start_fails_the_jobs_in_the_end():
    queue = make_queue([make_job("a"), make_job("b")])
    for worker in range(4):
        queue.handle_startup_failure(worker, WorkerFailure("no torch"))
    assert queue.pop_events().outcomes == [TrialOutcome(name, "no torch") for name in "ab"]


@given(st.lists(st.booleans(), min_size=1, max_size=20), st.integers(1, 16), st.integers(0, 2))
def test_crashing_members_fail_alone_and_all_others_finish(crashes, size, retries):
    queue = make_queue([make_job(str(index), size=size) for index in range(len(crashes))], retries)
    solo_crash_count = 0
    while group := queue.assign_group(0, LATER):
        if any(crashes[int(job.name)] for job in group):
            solo_crash_count += len(group) == 1
            queue.handle_failure(0, WorkerFailure("crash"))
        else:
            for job in group:
                queue.end_job(0, TrialOutcome(job.name))
    outcomes = sorted((int(o.trial_name), bool(o.failure)) for o in queue.pop_events().outcomes)
    assert outcomes == list(enumerate(crashes))
    assert solo_crash_count == sum(crashes) * (1 + retries)
