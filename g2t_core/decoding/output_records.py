"""Converts a `Description` to the JSON record that output files and the server's responses hold."""

from dataclasses import fields, replace
from typing import Any

from g2t_core.checking.findings import Findings
from g2t_core.checking.rules import check_rules
from g2t_core.decoding.description import Description
from g2t_core.graph import Graph
from g2t_core.models.loading import Manifest

OutputRecord = dict[str, Any]

_UNCHECKED_FIELDS = dict.fromkeys(field.name for field in fields(Findings))


def is_checked_by_default(manifest: Manifest) -> bool:
    """Return whether the records of a model have findings even after plain beam search.

    A text that is not meant to state its graph, such as a question, would always be flagged.
    """
    return manifest.states_values is not False


def add_rule_findings(graph: Graph, description: Description) -> Description:
    """Return `description`, checked against `graph` by the rules unless it has findings."""
    if description.findings is not None:
        return description
    return replace(description, findings=check_rules(graph, description.text))


def build_output_record(input_id: str | int | None, description: Description) -> OutputRecord:
    """Return `description` as JSON values. The findings of an unchecked text are None.

    >>> record = build_output_record("K7", Description("Ada is a", None, (), True))
    >>> record["id"], record["score"], record["problems"]
    ('K7', None, ['stops at decode.max_tokens'])
    """
    findings = description.findings
    problems = findings.list_problems() if findings else []
    if not description.text:
        problems.append("is empty")
    elif description.is_truncated:
        problems.append("stops at decode.max_tokens")
    return {
        "id": input_id,
        "text": description.text,
        "problems": problems,
        **(findings.to_record() if findings else _UNCHECKED_FIELDS),
        "template_facts": [list(triple) for triple in description.template_facts],
        "is_truncated": description.is_truncated,
    }
