"""The Python tokeniser against Stanford's, run as the COCO scorer runs it."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

from pycocoevalcap.tokenizer import ptbtokenizer

from g2t_core.metrics.ptb import normalize_coco_text
from tests.support.java import needs_java

pytestmark = needs_java

EDGE_CASES = [
    "",
    "Dr. Ada O'Neil (b. 1902) can't, won't and cannot pay US$3,000.50 or £4 for 1 1/2 acres.",
    "“The Berg–Holm line” runs 1.5km north-west of St. Olav's, i.e., past No. 7 ... no further!",
    "It's in Vitamin C. The U.S. team, F.C. Łódź & AT&T [sic] met at 10:30 on 12/03/1999.",
    "Rock 'n' roll's ISBN is 0-439-92550-9; see http://example.org/a_b or write to a@example.org?",
    "The players' 5%-share of A/B -- about -3.2 (minutes) -- went to Holm Ltd., Ill.",
]


def find_mismatches(texts):
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    command = ["java", "-cp", jar, "edu.stanford.nlp.process.PTBTokenizer"]
    # Stanford's looks ahead into the next line, so a neutral line follows each text.
    lines = subprocess.run(
        [*command, "-preserveLines", "-lowerCase"],
        input="".join(f"{text}\nx\n" for text in texts),
        capture_output=True,
        check=True,
        encoding="utf-8",
    ).stdout.split("\n")[:-1:2]
    expected_texts = (
        " ".join(word for word in line.split(" ") if word not in ptbtokenizer.PUNCTUATIONS)
        for line in lines
    )
    pairs = zip(map(normalize_coco_text, texts), expected_texts, strict=True)
    return [(actual, expected) for actual, expected in pairs if actual != expected]


def test_edge_cases_match_stanford_tokenizer():
    assert find_mismatches(EDGE_CASES) == []


def test_webnlg_references_and_system_outputs_match_stanford_tokenizer(real_data):
    files = [*real_data.glob("webnlg_*/**/*.xml")]
    texts = [lex.text for file in files for lex in ElementTree.parse(file).iter("lex")]
    for file in real_data.parent.glob("system_outputs/webnlg-*.txt"):
        texts += file.read_text(encoding="utf-8").splitlines()
    assert len(texts) > 40_000
    assert find_mismatches([" ".join(text.split("\n")) for text in texts]) == []
