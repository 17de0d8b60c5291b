from concurrent.futures import ThreadPoolExecutor

import pytest

from g2t_core.errors import UserError
from g2t_platform.results.trial_store import TrialStore
from tests.support.fake_results import make_trial_record


def test_concurrent_attempts_leave_one_consistent_result(storage):
    def finish_attempt(index):
        record = make_trial_record("t", {"index": index}, predictions={"dev": [str(index)]})
        TrialStore(storage, "t").save_result(record)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(finish_attempt, range(6)))
    record = TrialStore(storage, "t").load_record()
    index = record.config["index"]
    assert storage.read(record.get_predictions_key("dev")) == b"%d\n" % index
    assert len(storage.list_keys("trials/t")) == 2


@pytest.mark.parametrize(
    ("data", "message"), [(b"{", "damaged"), (b'{"format": 99}', "version 99")]
)
def test_unreadable_record_error_names_the_file(storage, data, message):
    storage.write("trials/t/result.json", data)
    with pytest.raises(UserError, match=f"t/result.json .*{message}"):
        TrialStore(storage, "t").load_record()
