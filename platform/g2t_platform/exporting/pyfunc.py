"""The model wrapper that MLflow serves.

MLflow stores and runs this file, so nothing is pickled. Only `g2t_core` is stored with it, so it
must not import `g2t_platform`.
"""

import math
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel
from pandas import DataFrame

import g2t_core
from g2t_core.data.records import from_record
from g2t_core.decoding.output_records import (
    add_rule_findings,
    build_output_record,
    is_checked_by_default,
)
from g2t_core.errors import UserError
from g2t_core.graph import Graph
from g2t_core.plugins.loading import load_plugins

DEFAULT_MODEL_CONFIG: dict[str, Any] = {
    "plugins": [],
    "device": None,
    "faithful": None,
    "entailment": False,
    "decode_settings": {},
}
"""MLflow's `model_config`. It lets a server override only the keys that are stored."""


class GraphToText(PythonModel):
    """Generates one text for each input record of a request."""

    def load_context(self, context: Any) -> None:
        """Load the model from the artifact named "model", after the plugins stored with it."""
        config = context.model_config
        if "plugins" in context.artifacts:
            load_plugins(config["plugins"], Path(context.artifacts["plugins"]))
        self._generator = g2t_core.load(context.artifacts["model"], config["device"])
        self._options = {key: config[key] for key in ("faithful", "entailment")}
        self._options |= config["decode_settings"]
        # This validates the settings and loads the entailment model, before the first request.
        self._generator.describe([], **self._options)
        self._lock = Lock()  # The server handles requests in several threads.

    def predict(self, context: Any, model_input: DataFrame, params: Any = None) -> list[Any]:
        """Return an output record for each row of `model_input`, or a text if no row has an id.

        An invalid row gives HTTP status 400.
        """
        # MLflow drops the fields that are not in the signature.
        if model_input.drop(columns="id", errors="ignore").empty:
            raise MlflowException.invalid_parameter_value('no input has "triples" or "amr"')
        inputs = [row.dropna().to_dict() for _, row in model_input.astype(object).iterrows()]
        graphs = []
        for index, fields in enumerate(inputs):
            with _reject_invalid_input(index):
                graphs.append(_parse_graph(fields))
        input_ids = _parse_ids(inputs)
        with self._lock:
            descriptions = self._generator.describe(graphs, **self._options)
        if not input_ids:
            return [description.text for description in descriptions]
        if is_checked_by_default(self._generator.manifest):
            descriptions = list(map(add_rule_findings, graphs, descriptions))
        return list(map(build_output_record, input_ids, descriptions))


@contextmanager
def _reject_invalid_input(index: int) -> Iterator[None]:
    """Turn a `UserError` into HTTP status 400, with a message that names the input `index`."""
    try:
        yield
    except UserError as error:
        raise MlflowException.invalid_parameter_value(f"inputs[{index}]: {error}") from None


def _parse_ids(inputs: list[dict[str, Any]]) -> list[str | int]:
    """Return the id of each input, or an empty list if none has one.

    pandas casts integers to floats if another id is missing or a float, which rounds large ids.
    Such a request is refused, so that no id is changed.
    """
    if not any("id" in fields for fields in inputs):
        return []
    for index, fields in enumerate(inputs):
        with _reject_invalid_input(index):
            if "id" not in fields:
                raise UserError('"id" is missing; give an id to every input or to none')
    input_ids = [fields["id"] for fields in inputs]
    for index, input_id in enumerate(input_ids):
        with _reject_invalid_input(index):
            if type(input_id) not in (str, int):
                raise UserError(
                    f'every "id" must be a string or an integer, not {reprlib.repr(input_id)}'
                )
    return input_ids


def _parse_graph(fields: dict[str, Any]) -> Graph:
    """Validate the fields of one input as a record in a file is validated, and return its graph."""
    title = fields.get("title")
    if isinstance(title, float):  # pandas turns 1984 into 1984.0 if another input has no title.
        raise UserError(f'"title" must be a string, not the number {title}')
    return from_record({name: _convert_value(value, name) for name, value in fields.items()}).graph


def _convert_value(value: Any, path: str) -> Any:
    """Return `value` with lists in place of the arrays that a Parquet request produces.

    Raises:
        UserError: If it holds a non-finite number, or values that NumPy has cast to strings.
            The message names the value by its `path`, such as triples[0][2].
    """
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "U":
            raise UserError(
                f'{path} was cast to strings, which hides NaN; send lists under "inputs", '
                'not "instances"'
            )
        value = value.tolist()
    if isinstance(value, list):
        return [_convert_value(item, f"{path}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: _convert_value(item, f"{path}.{key}") for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        raise UserError(f"{path} must be text or a finite number, not {value}")
    return value


set_model(GraphToText())
