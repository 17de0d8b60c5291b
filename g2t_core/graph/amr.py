"""Parses and validates AMR graphs in PENMAN notation."""

import json
import re

import penman

from g2t_core.errors import UserError
from g2t_core.graph.graph import Graph
from g2t_core.graph.levi import build_amr_levi_graph

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
"""A quoted constant, inside which brackets and tildes are ordinary characters."""
_ALIGNMENT = re.compile(rf"({_STRING})|~(?:[a-z]\.?)?\d+(?:,\d+)*")
_COMMENTS = re.compile(r"\A(?:\s*#.*)*")
_TAGGED_STRING = r"<lit>([^<]*)</lit>"
_BRACKET = re.compile(rf"{_STRING}|<lit>[^<]*</lit>|[()]")
_POINTER_TOKEN = re.compile(rf"{_STRING}|{_TAGGED_STRING}|(\(\s*)?<pointer:(\d+)>(\s*/)?")


class PenmanError(UserError):
    """Invalid PENMAN notation. `line` is the zero-based line index in the parsed text."""

    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.line = line


def parse_amr(text: str) -> Graph:
    """Parse the single graph in `text`, dropping its comments and alignment marks.

    Raise `PenmanError` if `text` is not exactly one valid graph.

    >>> graph = parse_amr("(w / want-01~e.2 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))")
    >>> graph.triples
    (('want', ':ARG0', 'boy'), ('want', ':ARG1', 'go'), ('go', ':ARG0', 'boy'))
    """
    tree = _parse_tree(_ALIGNMENT.sub(r"\1", expand_pointers(text)))
    levi = build_amr_levi_graph(tree)
    labels = levi.labels
    return Graph(
        tuple((labels[head], labels[role], labels[tail]) for head, role, tail in levi.links),
        entities=tuple(dict.fromkeys(labels[: len(tree.nodes())])),
        amr=penman.format(penman.Tree(tree.node), indent=None),
    )


def expand_pointers(text: str) -> str:
    """Return `text` with the pointer notation of SPRING and AMRBART rewritten as PENMAN.

    >>> expand_pointers("( <pointer:0> name :op1 <lit> Tern Point </lit> :mod <pointer:0> )")
    '( z0 / name :op1 "Tern Point" :mod z0 )'

    Raises:
        PenmanError: A pointer refers to no node.
    """
    if "<pointer:" not in text:
        return text
    defined: set[str] = set()
    referenced: set[str] = set()

    def expand_token(token: re.Match[str]) -> str:
        """Return the PENMAN form of a literal or pointer, and record the pointer."""
        literal, bracket, index, _ = token.groups()
        if literal is not None:
            return json.dumps(literal.strip(), ensure_ascii=False)
        if index is None:
            return token[0]
        (defined if bracket else referenced).add(index)
        return f"{bracket}z{index} /" if bracket else f"z{index}"

    expanded = _POINTER_TOKEN.sub(expand_token, _blank_comments(text))
    if undefined := referenced - defined:
        raise PenmanError(f"<pointer:{min(undefined)}> refers to no node")
    return expanded


def measure_depth_and_roles(text: str) -> tuple[int, int]:
    """Return the maximum bracket depth and the role count of `text`, without parsing it.

    >>> measure_depth_and_roles('(s / smile :ARG0 (i / i) :value ":-(")')
    (2, 2)
    """
    unquoted = re.sub(_STRING, "", _COMMENTS.sub("", text))
    depth = max_depth = 0
    for bracket in re.findall(r"[()]", unquoted):
        depth += 1 if bracket == "(" else -1
        max_depth = max(max_depth, depth)
    return max_depth, unquoted.count(":")


def count_unclosed_brackets(text: str) -> int:
    """Return the number of opening minus closing brackets, outside string constants."""
    brackets = _BRACKET.findall(text)
    return brackets.count("(") - brackets.count(")")


def _parse_tree(text: str) -> penman.Tree:
    """Parse `text` strictly, because penman accepts errors that lose part of a graph."""
    body = _blank_comments(text)
    _check_brackets(body)
    try:
        tree = penman.parse(body)
    except penman.DecodeError as error:
        raise PenmanError(f"not PENMAN: {error.message}", (error.lineno or 1) - 1) from None
    _check_node(tree.node, set())
    return tree


def _blank_comments(text: str) -> str:
    """Return `text` with its leading comments replaced by empty lines."""
    return _COMMENTS.sub(lambda comments: "\n" * comments[0].count("\n"), text)


def _check_brackets(body: str) -> None:
    """Raise `PenmanError` if a bracket is unclosed, or if text follows the root node."""
    depth = 0
    for token in _BRACKET.finditer(body):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth <= 0:
            rest = body[token.end() :].lstrip()
            if depth == 0 and rest and body.lstrip().startswith("("):
                line = body.count("\n", 0, len(body) - len(rest))
                raise PenmanError(f"the graph's brackets close before {rest[:20].rstrip()!r}", line)
            return
    if depth:
        raise PenmanError(f"the graph lacks {depth} closing bracket{'s' * (depth > 1)}")


def _check_node(node: penman.types.Node, seen: set[str]) -> None:
    """Raise `PenmanError` if a node in the subtree is incomplete or redefines a variable."""
    variable, branches = node
    if variable is None:
        raise PenmanError("a node is empty: ()")
    if variable in seen:
        raise PenmanError(f"the variable {variable!r} names two nodes")
    if not branches or branches[0][0] != "/":
        raise PenmanError(f"the node {variable!r} has no concept; write (variable / concept ...)")
    seen.add(variable)
    for role, target in branches:
        if target is None:
            raise PenmanError(f"nothing follows {role!r} in the node {variable!r}")
        if not isinstance(target, str):
            _check_node(target, seen)
