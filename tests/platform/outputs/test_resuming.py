"""Interrupted, failing and concurrent runs of `g2t generate --output`, and the user's files."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

from g2t_platform.outputs import describer, formats, xlsx
from g2t_platform.outputs.checkpoint import open_checkpoint
from g2t_platform.outputs.describer import Describer

COMMAND = ("generate", "model", "in.jsonl", "--output", "out.csv")


@pytest.fixture
def run_with_hook(g2t, monkeypatch):
    """A function that runs a command, and calls `hook(first_number)` before each chunk."""
    describe_chunk = Describer.describe_chunk

    def run_command(hook, *arguments):
        def call_hook_and_describe(self, examples, first_number):
            hook(first_number)
            return describe_chunk(self, examples, first_number)

        with monkeypatch.context() as patch:
            patch.setattr(Describer, "describe_chunk", call_hook_and_describe)
            return g2t(*arguments)

    return run_command


def interrupt_last_chunk(first_number):
    if first_number == 5:
        raise KeyboardInterrupt


def replace_in_file(name, old, new):
    Path(name).write_text(Path(name).read_text("utf-8").replace(old, new), "utf-8")


def change_weights():
    weights = load_file("model/model.safetensors")
    save_file({name: weight * 2 for name, weight in weights.items()}, "changed", {"format": "pt"})
    Path("changed").replace("model/model.safetensors")


@pytest.mark.parametrize("suffix", formats.FORMATS)
def test_resumed_run_skips_saved_chunks_and_gives_the_same_bytes(g2t, run_with_hook, suffix):
    command = ("generate", "model", "in.jsonl", "--raw", "--output")
    assert not g2t(*command, f"expected{suffix}").error
    assert run_with_hook(interrupt_last_chunk, *command, f"out{suffix}").error == 130
    assert not Path(f"out{suffix}").exists()
    first_numbers = []
    result = run_with_hook(first_numbers.append, *command, f"out{suffix}")
    assert first_numbers == [5]
    assert "5 of 5 texts flagged" in result.err
    assert Path(f"out{suffix}").read_bytes() == Path(f"expected{suffix}").read_bytes()
    assert not Path(f"out{suffix}.g2t-partial").exists()


def test_damaged_chunk_and_staged_file_of_a_killed_run_are_replaced(run_with_hook):
    run_with_hook(interrupt_last_chunk, *COMMAND)
    Path("out.csv.g2t-partial/run/chunks/0.json").write_text('[{"id": "K')
    Path("out.csv.g2t-partial/staging").mkdir()
    Path("out.csv.g2t-partial/staging/incomplete").write_text("id,te")
    first_numbers = []
    assert not run_with_hook(first_numbers.append, *COMMAND).error
    assert first_numbers == [1, 5]
    assert len(Path("out.csv").read_text("utf-8").splitlines()) == 6


@pytest.mark.parametrize(
    ("change", "arguments", "difference"),
    [
        (lambda: replace_in_file("in.jsonl", "40.99", "39.99"), [], "the input"),
        (lambda: replace_in_file("in.jsonl", "K0", "L0"), [], "the input"),
        (change_weights, [], "the model"),
        (lambda: None, ["decode.beams=3"], "decode.beams"),
        (lambda: None, ["--raw"], "--raw or --faithful"),
        (lambda: None, ["--truncate"], "--truncate"),
    ],
)
def test_run_with_other_inputs_is_never_resumed(g2t, run_with_hook, change, arguments, difference):
    run_with_hook(interrupt_last_chunk, *COMMAND)
    change()
    assert f"differs in {difference}\n" in g2t(*COMMAND, *arguments).error
    assert Path("out.csv.g2t-partial/run/chunks/1.json").exists()
    first_numbers = []
    assert not run_with_hook(first_numbers.append, *COMMAND, *arguments, "--overwrite").error
    assert first_numbers == [1, 3, 5]


def test_input_that_is_saved_during_a_run_does_not_affect_it(run_with_hook):
    assert not run_with_hook(lambda _: Path("in.jsonl").write_text(""), *COMMAND).error
    assert "44.99" in Path("out.csv").read_text("utf-8")


@pytest.mark.parametrize("create_link", [os.link, os.symlink])
def test_input_file_is_never_overwritten(g2t, create_link):
    content = Path("in.jsonl").read_bytes()
    create_link("in.jsonl", "link.jsonl")
    for name in ("in.jsonl", "model/../in.jsonl", "link.jsonl"):
        assert "is the input file" in g2t(*COMMAND[:-1], name, "--overwrite").error
    assert Path("in.jsonl").read_bytes() == content


def test_only_an_unchanged_output_of_g2t_is_replaced(g2t, run_with_hook):
    assert not g2t(*COMMAND).error
    first_numbers = []
    assert "already has the texts" in run_with_hook(first_numbers.append, *COMMAND).err
    assert not first_numbers
    shutil.copy("out.csv", "backup.csv")
    assert "add --overwrite" in g2t(*COMMAND[:-1], "backup.csv", "--raw").error
    Path("out.csv").chmod(0o600)
    assert not g2t(*COMMAND, "--raw").error
    assert Path("out.csv").read_bytes() != Path("backup.csv").read_bytes()
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600
    replace_in_file("out.csv", "K0", "edited")
    assert "add --overwrite" in g2t(*COMMAND).error
    assert "edited" in Path("out.csv").read_text("utf-8")
    assert not g2t(*COMMAND, "--overwrite").error
    assert Path("out.csv").read_bytes() == Path("backup.csv").read_bytes()


def test_file_that_appears_during_a_run_is_kept_with_the_saved_texts(run_with_hook):
    result = run_with_hook(lambda _: Path("out.csv").write_text("user content"), *COMMAND)
    assert "add --overwrite" in result.error
    assert Path("out.csv").read_text() == "user content"
    first_numbers = []
    assert not run_with_hook(first_numbers.append, *COMMAND, "--overwrite").error
    assert not first_numbers


def test_directory_is_refused_and_a_symbolic_link_is_followed(g2t):
    Path("directory.csv").mkdir()
    assert "not a regular file" in g2t(*COMMAND[:-1], "directory.csv", "--overwrite").error
    Path("out.csv").symlink_to("target.csv")
    assert not g2t(*COMMAND).error
    assert Path("out.csv").is_symlink()
    assert Path("target.csv").is_file()


def test_second_run_is_refused_while_the_first_has_the_lock(g2t):
    with open_checkpoint(Path("out.csv").resolve()) as checkpoint:
        assert "another g2t generate is writing" in g2t(*COMMAND, "--overwrite").error
        assert checkpoint.directory.exists()


@pytest.mark.parametrize("failing_call", range(1, 6))
def test_full_disk_keeps_the_old_file_and_the_run_resumes(g2t, monkeypatch, failing_call):
    """The calls synchronize the fingerprint, each of the three chunks and the finished file."""
    Path("out.csv").write_text("old content")
    descriptors = []

    def fail_once(descriptor):
        descriptors.append(descriptor)
        if len(descriptors) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_once)
    assert "cannot write out.csv: No space left on device" in g2t(*COMMAND, "--overwrite").error
    assert Path("out.csv").read_text() == "old content"
    assert not g2t(*COMMAND, "--overwrite").error
    assert len(Path("out.csv").read_text("utf-8").splitlines()) == 6


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ROWS", 5, "holds 4 rows below its header, but there are 5"),
        ("MAX_CELL_LENGTH", 1, "'K0' needs 2 for its id"),
        ("MAX_CELL_LENGTH", 10, "'K0' needs 14 for its values"),
    ],
)
def test_xlsx_limits_are_refused_before_the_model_loads(g2t, monkeypatch, limit, value, message):
    monkeypatch.setattr(xlsx, limit, value)
    monkeypatch.delattr(describer.g2t_core, "load")
    assert message in g2t(*COMMAND[:-1], "out.xlsx").error
    assert not list(Path().glob("out.*"))


def test_text_that_exceeds_a_cell_is_refused_and_not_cut(g2t, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_CELL_LENGTH", 14)
    assert "for its text" in g2t(*COMMAND[:-1], "out.xlsx").error
    assert not Path("out.xlsx").exists()
