import json

import penman
import pytest

from g2t_core.data.readers import coerce_graph, read_examples

RELEASE = """# AMR release; a header (with a bracket

# ::id 1 ::date 2020
# ::snt Don't re-run (now).
# ::save-date Thu
(r / run-01 :polarity -
      :ARG0 (y / you)
      :mod (e / emoticon :value ":-(~e.1"))
"""
ALIGNED = """# ::id 1 ::tok Do n't re @-@ run ( now ) . ::alignments 1-1
(r / run-01~e.4 :polarity~e.1 -~e.1
      :ARG0 (y / you~e.0,1)

      :mod (e / emoticon :value ":-(~e.1"~e.5))
"""


def test_aligned_and_plain_files_give_the_same_graph(parse_file):
    (plain,) = parse_file("a.txt", RELEASE)
    (aligned,) = parse_file("b.txt", ALIGNED)
    assert plain.graph == aligned.graph
    assert plain.graph.triples[-1] == ("emoticon", ":value", ":-(~e.1")
    assert plain.texts == ("Don't re-run (now).",)
    assert aligned.texts == ("Don't re-run (now).",)


def test_blank_lines_and_texts_are_optional(parse_file):
    examples = parse_file("a.amr", "# ::tok A .\n# ::snt A!\n(a / a)\n(b / b)\n")
    assert [(example.graph.amr, example.texts) for example in examples] == [
        ("(a / a)", ("A!",)),
        ("(b / b)", ()),
    ]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("(a / b\n :mod (c / d)", "line 3: the graph lacks 1 closing bracket"),
        ("(a / b\n :mod (c / d)))", "line 4: the graph's brackets close before ')'"),
        ("(a / b)\n :mod (c / d)", "line 4: not PENMAN"),
        ("(a / b\n oops)", "line 4: not PENMAN"),
        ("(a / b :mod (a / c))", "line 3: the variable 'a' names two nodes"),
        ("(a / b :mod)", "line 3: nothing follows ':mod'"),
        ("# ::snt Lost.", "line 3: no graph follows"),
    ],
)
@pytest.mark.parametrize("after", ["", "\n\n# ::snt Next.\n(n / next)\n"])
def test_invalid_block_error_has_line_and_cause(get_error_message, block, message, after):
    assert get_error_message("a.amr", f"(o / ok)\n\n{block}{after}").startswith(f"a.amr, {message}")


def test_real_files_agree_with_penman(real_data):
    path = real_data / "amr_bio/amr-release-dev-bio.txt"
    trees = list(penman.iterparse(path.read_text(encoding="utf-8")))
    examples = list(read_examples(path))
    assert [penman.parse(example.graph.amr).node for example in examples] == [
        tree.node for tree in trees
    ]
    assert [example.texts for example in examples] == [
        (tree.metadata["snt"].strip(),) for tree in trees
    ]


def test_pointer_notation_equals_penman_in_every_input(parse_file):
    pointers = (
        "( <pointer:0> want-01 :ARG0 ( <pointer:1> name :op1 <lit> Bo (Jr </lit> ) "
        ':ARG1 ( <pointer:2> go-02 :ARG0 <pointer:1> :value "<pointer:9>" ) )'
    )
    expected = coerce_graph(
        '(z0 / want-01 :ARG0 (z1 / name :op1 "Bo (Jr") '
        ':ARG1 (z2 / go-02 :ARG0 z1 :value "<pointer:9>"))'
    )
    assert coerce_graph(pointers) == expected
    assert [example.graph for example in parse_file("a.amr", f"{pointers}\n" * 2)] == [expected] * 2
    (example,) = parse_file("a.jsonl", json.dumps({"sent": "Bo wants to go.", "amr": pointers}))
    assert (example.graph, example.texts) == (expected, ("Bo wants to go.",))


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ("( <pointer:0> go-02 :ARG0 <pointer:1> )", "<pointer:1> refers to no node"),
        ("( go-02 :ARG0 ( boy ) )", "the node 'go-02' has no concept"),
    ],
)
def test_incomplete_linearization_is_rejected(get_error_message, graph, cause):
    assert get_error_message("a.amr", graph).startswith(f"a.amr, line 1: {cause}")
