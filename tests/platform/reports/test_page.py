"""The page in headless Chromium."""

import shutil
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from g2t_core.data.corpus import Corpus
from g2t_core.data.records import coerce_graph
from g2t_core.graph import Example, Graph
from tests.support.fake_sweeps import add_row, build_chain_corpus, merge_into_lambda_search

DISABLED_FEATURES = ["gpu", "quic", "background-networking", "component-update", "sync"]
CORPUS = build_chain_corpus()
REFERENCES = [example.texts[0] for example in CORPUS.get_split("test")]
GATE_MAP = {
    "nodes": ["Ada", "follows"],
    "is_relation": [False, True],
    "words": ["Ada", "sails", "on"],
    "shares": [[1, 0.5, 0.001], [0.2, 1, 1]],
    "largest": [0.9, 0.8, 0.7],
    "pruned_below": 0.01,
}
DEFAULT_METRICS = ["bleu", "chrf++", "rouge_l", "parent", "distinct_1", "distinct_2", "sacrebleu"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in DISABLED_FEATURES]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def open_page(browser, report):
    """A function that opens the report of some rows.

    Afterwards, the page must have had no error and no request, and must fit its viewport's width.
    """
    page = browser.new_page(viewport={"width": 1024, "height": 720})
    errors = []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: errors.append(message.text))
    page.on(
        "request", lambda request: request.is_navigation_request() or errors.append(request.url)
    )

    def open_report(*rows, **options):
        page.goto((report(*rows, **options).directory / "report.html").as_uri())
        return page

    yield open_report
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    page.close()
    assert not errors


def build_single_graph_corpus(graph, text="A text."):
    return Corpus("one", dict.fromkeys(("train", "dev", "test"), (Example(graph, (text,)),)))


def add_search_row(storage):
    """Store a λ search with gates and the default metrics, in which 0.001 is the best on dev."""
    test_scores = {metric: 50.0 + index for index, metric in enumerate(DEFAULT_METRICS)}
    curves = [{"step": 1, "gate_mean": 0.00012, "pruned_share": 0.25}]
    rows = {
        value: add_row(
            storage,
            CORPUS,
            "saca_dgp",
            [REFERENCES[:8]] * 2,
            limit=8,
            scores={"dev": {"bleu": dev_bleu}, "test": test_scores},
            curves=curves,
            graphs_in_train={"dev": 4, "test": 7},
        )
        for value, dev_bleu in {0.01: 20.0, 0.001: 30.0, 0.0005: 25.0}.items()
    }
    return merge_into_lambda_search(rows)


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def get_page_path(page):
    return Path(unquote(urlsplit(page.url).path))


def get_selected_graphs(page):
    """Return the graph numbers that Examples and Gates show, such as `("#9", "#9")`."""
    heading = page.eval_on_selector(".detail > h4", "heading => heading.firstChild.textContent")
    return heading.split()[-1], page.input_value("[name=map]").split()[-1]


def load_in_sandboxed_frame(page):
    """Reload the report in a frame like that of MLflow's artifact viewer, and return the frame."""
    source = get_page_path(page).read_text("utf-8")
    page.goto("about:blank")
    page.set_content('<iframe sandbox="allow-scripts" width="600" height="600"></iframe><textarea>')
    load = "(frame, text) => frame.src = URL.createObjectURL(new Blob([text], {type: 'text/html'}))"
    page.eval_on_selector("iframe", load, source)
    return page.frame_locator("iframe")


def test_examples_are_sorted_by_bleu_difference_with_omissions_marked(open_page, storage):
    baseline_outputs = list(REFERENCES)
    baseline_outputs[4] = "nothing"
    system_outputs = list(REFERENCES)
    system_outputs[7] = REFERENCES[7].replace("Bruno", "something")
    page = open_page(
        add_row(storage, CORPUS, "baseline", [baseline_outputs]),
        add_row(storage, CORPUS, "system", [system_outputs]),
    )
    assert get_texts(page, ".status") == ["60 example(s): 1 won, 1 lost, 58 tied."]
    assert [text[0] for text in get_texts(page, ".list b")[:3]] == ["+", "−", "0"]
    assert get_texts(page, ".output > p:first-of-type") == [REFERENCES[4], "nothing"]
    assert get_texts(page, ".node.omitted") == []

    page.locator(".list button").first.press("ArrowDown")
    assert get_texts(page, ".detail > h4") == ["Graph #8"]
    assert get_texts(page, ".node.omitted text") == get_texts(page, ".output .omitted") == ["Bruno"]

    page.select_option("[name=order]", "as in the dataset")
    page.click("[name=next]")
    assert get_texts(page, ".detail > h4") == ["Graph #11"]
    page.fill("[name=query]", "ship59")
    assert get_texts(page, ".list span") == [REFERENCES[59]]
    page.fill("[name=query]", "no such word")
    assert get_texts(page, ".list li, .detail *") == []


def test_empty_search_states_its_cause(open_page, storage):
    page = open_page(add_row(storage, CORPUS, "a", [REFERENCES[:4]], limit=4))
    sample = "Only a sample of 4 of 60 test graphs was scored."
    for query, expected in {
        "Ship59": f'No graph, reference or output on this page contains "Ship59". {sample}',
        "#60": f"Graph #60 is not on this page. {sample}",
        "#61": "There is no graph #61: the graphs are numbered from 1 to 60.",
        "#4": "1 example(s).",
    }.items():
        page.fill("[name=query]", query)
        assert page.inner_text(".status") == expected


def test_markup_in_labels_is_displayed_as_text(open_page, storage):
    label = "</script><img src=x><!--<script>"
    graph = Graph(((label, "<b>", "&amp;"),), title=label)
    corpus = replace(build_single_graph_corpus(graph, label), name=label)
    gates = [[0, GATE_MAP | {"nodes": [label, "<b>"], "words": ["<i>", "b", "c"]}]]
    page = open_page(add_row(storage, corpus, label, [[label]], gates=gates), arguments=[label])
    page.get_by_role("button", name="CSV").first.click()
    assert label in page.input_value("textarea")
    assert page.locator("img, i:not(.scale i), .detail b").count() == 0
    for selector in ("td", ".legend li", ".references p", ".output p", ".node title", "option"):
        assert label in get_texts(page, selector)
    assert {"&amp;", "<i>", "<b>", label} <= set(get_texts(page, "svg text"))


@pytest.mark.parametrize(
    ("graph", "node_count", "edge_count"),
    [
        (Graph((("a", "r", "a"), ("a", "r", "b"), ("a", "r", "b"), ("b", "s", "a"))), 2, 4),
        (Graph((("a", "r", "c"), ("b", "a long relation", "c")), ("alone",)), 4, 2),
        (
            coerce_graph(
                "(w / want-01 :ARG0 (b / boy) :ARG1 (s / see-01 :ARG0 b :ARG1 (c / boy)))"
            ),
            4,
            4,
        ),
        (coerce_graph("(h / hello)"), 1, 0),
    ],
)
def test_every_node_and_edge_is_drawn_and_no_labels_overlap(
    open_page, storage, graph, node_count, edge_count
):
    page = open_page(add_row(storage, build_single_graph_corpus(graph), "a", [["x"]]))
    assert page.locator(".node:not(.copy)").count() == node_count
    assert page.locator(".edge").count() == edge_count
    boxes = page.eval_on_selector_all(
        ".graph text", "labels => labels.map(label => label.getBoundingClientRect().toJSON())"
    )
    for a, b in combinations(boxes, 2):
        overlaps_horizontally = min(a["right"], b["right"]) > max(a["left"], b["left"])
        overlaps_vertically = min(a["bottom"], b["bottom"]) > max(a["top"], b["top"])
        assert not (overlaps_horizontally and overlaps_vertically)


def test_heat_map_shades_gates_and_marks_pruned_cells(open_page, storage):
    page = open_page(add_row(storage, CORPUS, "a", [REFERENCES], gates=[[8, GATE_MAP]]))
    assert get_texts(page, ".gates option") == ["a, seed 1, graph #9"]
    (tooltip,) = get_texts(page, ".cell:has(.pruned) title")
    assert tooltip.startswith('Ada, at "on": 0.001')
    opacities = page.eval_on_selector_all(
        ".cell rect", "cells => cells.map(cell => +cell.getAttribute('fill-opacity'))"
    )
    assert opacities == pytest.approx([1, 0.5, 0, 0.2, 1, 1], abs=0.05)


def test_examples_and_gates_follow_each_other(open_page, storage):
    gates = [[40, GATE_MAP | {"words": ["x", "y", "z"]}], [8, GATE_MAP]]
    page = open_page(add_row(storage, CORPUS, "a", [REFERENCES], gates=gates))
    notice = page.locator(".gates .notice")
    assert get_selected_graphs(page) == ("#9", "#9")
    assert get_texts(page, ".list button:has(.badge) span") == [REFERENCES[8], REFERENCES[40]]

    page.locator(".list button").nth(1).click()
    assert get_selected_graphs(page) == ("#41", "#41")
    assert get_texts(page, ".heat-map svg > text") == ["x", "y", "z"]
    page.get_by_role("link", name="Show its gates").click()
    expect(page.locator(".heat-map")).to_be_in_viewport()

    page.fill("[name=query]", "#2")
    assert notice.inner_text().startswith("Graph #2, selected under Examples, has no stored gates.")
    expect(notice).to_be_visible()
    page.get_by_role("link", name="Show its graph and outputs").click()
    assert get_selected_graphs(page) == ("#41", "#41")
    expect(notice).to_be_hidden()

    page.select_option("[name=map]", "a, seed 1, graph #9")
    assert get_selected_graphs(page) == ("#9", "#9")


def test_links_and_copying_work_in_a_sandboxed_frame(open_page, storage):
    page = open_page(add_row(storage, CORPUS, "a", [REFERENCES]))
    expected = get_page_path(page).with_name("results.tex").read_text("utf-8")
    frame = load_in_sandboxed_frame(page)
    frame.get_by_role("button", name="LaTeX").first.click()
    frame.get_by_role("button", name="Copy").click()
    page.locator("textarea").press("ControlOrMeta+V")
    assert page.input_value("textarea") == expected
    frame.get_by_role("link", name="Examples").click()
    expect(frame.locator(".list button").first).to_be_in_viewport()


def test_every_table_offers_the_stored_latex_and_csv(open_page, storage):
    page = open_page(add_row(storage, CORPUS, "Łódź #1", [REFERENCES]))
    assert get_texts(page, ".format") == ["LaTeX", "CSV"] * page.locator("table").count()
    for format_name, file_name in {"LaTeX": "results.tex", "CSV": "results.csv"}.items():
        page.get_by_role("button", name=format_name).first.click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.suggested_filename == file_name
        expected = get_page_path(page).with_name(file_name).read_bytes()
        assert download.value.path().read_bytes() == expected


def test_chosen_candidate_is_marked_and_no_score_is_clipped_at_any_width(open_page, storage):
    page = open_page(add_search_row(storage))
    assert get_texts(page, "tr:has(.chosen) td")[1] == "0.001"
    (tooltip,) = get_texts(page, "circle:has(+ .chosen) title")
    assert "dgp.lambda=0.001:" in tooltip
    for width in (1024, 1440, 1920):
        page.set_viewport_size({"width": width, "height": 900})
        clipped_widths = page.eval_on_selector_all(
            ".scroll:has([data-name=results], [data-name=search])",
            "boxes => boxes.map(box => box.scrollWidth - box.clientWidth)",
        )
        assert clipped_widths == [0, 0]

    page.set_viewport_size({"width": 480, "height": 900})
    page.locator("tr:has(.chosen) td").first.scroll_into_view_if_needed()
    expect(page.locator("td.chosen")).to_be_in_viewport(ratio=0.95)
    page.set_viewport_size({"width": 1024, "height": 900})


def test_page_defines_its_terms_and_states_the_context_once(open_page, storage):
    page = open_page(add_search_row(storage))
    headings = get_texts(page, "[data-name=results] th.number")
    assert headings[:2] == ["dev BLEU", "test BLEU"]
    assert get_texts(page, "[data-name=results] th.number abbr[title]") == headings
    terms = get_texts(page, ".definitions dt")
    definitions = dict(zip(terms, get_texts(page, ".definitions dd"), strict=True))
    assert {"BLEU", "dgp.lambda", *headings[2:]} <= definitions.keys()
    assert "dynamic graph pruning (DGP)" in definitions["saca_dgp"]
    assert definitions["Dis-1"].startswith("Distinct words")

    assert get_texts(page, "#results-1 .context dd") == [
        "chains",
        "sacrebleu",
        "a sample of 8 of 60 test graphs",
        "7 of 8",
    ]
    text = page.inner_text("body")
    assert text.count("8 of 60 test graphs") == text.count("7 of 8") == 1
    assert "Scored on all 4 dev graphs, also in train 4 of 4." in page.inner_text(".search")


def test_each_experiment_states_its_own_context(open_page, storage):
    other_corpus = build_chain_corpus(4, "others")
    page = open_page(
        add_row(storage, CORPUS, "a", [REFERENCES]),
        add_row(storage, other_corpus, "a", [REFERENCES[:4]]),
    )
    assert get_texts(page, "article .context div:first-child dd") == ["chains", "others"]


def test_rerun_section_shows_the_sweep_command_or_else_trial_commands(open_page, storage):
    row = add_row(storage, CORPUS, "a", [REFERENCES])
    page = open_page(row, arguments=["sweep", "dgp", "data=my data", "seeds=[1]"])
    command = "g2t sweep dgp 'data=my data' 'seeds=[1]' profile=quick"
    assert page.inner_text(".sweep-command") == command

    page = open_page(row)
    assert get_texts(page, ".sweep-command") == []
    assert "did not store its command" in page.inner_text("#rerun")
    assert page.text_content(".trial-command").startswith("g2t train profile=quick system=a ")


def test_large_split_renders_only_one_page_of_examples(open_page, storage):
    corpus = build_chain_corpus(2000)
    page = open_page(add_row(storage, corpus, "a", [["On day 1"] * 2000]))
    assert page.locator(".examples *").count() < 200
    page.fill("[name=query]", "#2000")
    assert get_texts(page, ".node text")[0] == "Ship1999"
