"""The MLflow signature of a served model."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlflow.models import ModelSignature

_INPUT_FIELDS = ("id", "triples", "entities", "title", "amr")


def build_signature() -> "ModelSignature":
    """Return the signature, which maps each JSON Lines record to a text or an output record."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, Array, ColSpec, Schema

    # MLflow casts a typed field before the model can validate it: null would become "None".
    any_type: Any = AnyType()
    fields = [ColSpec(any_type, name, required=False) for name in _INPUT_FIELDS]
    # MLflow reads a single JSON object as one record only if some column has an array type.
    # Otherwise it makes a row of each triple.
    array_column = ColSpec(Array(any_type), "unused", required=False)
    return ModelSignature(Schema([*fields, array_column]), Schema([ColSpec(any_type)]))
