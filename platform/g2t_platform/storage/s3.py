"""Storage in an S3 bucket, configured by the standard `AWS_*` environment variables."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import boto3
from boto3.exceptions import Boto3Error, RetriesExceededError
from botocore import exceptions
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_delay, wait_fixed

from g2t_platform.storage.base import Storage, StorageError, validate_key
from g2t_platform.utils.progress import print_status

T = TypeVar("T")

RETRY_TIMEOUT_SECONDS = 300
"""Applies only if the server was reachable, so that a mistyped endpoint fails quickly."""
_RETRY_INTERVAL_SECONDS = 1
_CONNECTION_ERRORS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    RetriesExceededError,
)


class S3Storage(Storage):
    """Stores files as objects under `prefix` in `bucket`.

    Once the server has been reachable, transient errors are retried for `RETRY_TIMEOUT_SECONDS`.
    """

    def __init__(self, bucket: str, prefix: str, was_reachable: bool) -> None:
        self.root = f"s3://{bucket}/{prefix}".rstrip("/")
        self._bucket = bucket
        self._prefix = f"{prefix}/" if prefix else ""
        self._was_reachable = was_reachable
        config = Config(connect_timeout=10, retries={"mode": "standard"})
        try:
            self._client = boto3.session.Session().client("s3", config=config)
        except (BotoCoreError, ValueError) as error:
            raise StorageError(f"storage {self.root}: {error}") from error

    def read(self, key: str) -> bytes | None:
        def read_object(name: str) -> bytes:
            return self._client.get_object(Bucket=self._bucket, Key=name)["Body"].read()

        return self._send_request(key, read_object, expected_code="NoSuchKey")

    def write(self, key: str, data: bytes) -> None:
        self._send_request(
            key, lambda name: self._client.put_object(Bucket=self._bucket, Key=name, Body=data)
        )

    def create(self, key: str, data: bytes) -> bool:
        def create_object(name: str) -> bool:
            self._client.put_object(Bucket=self._bucket, Key=name, Body=data, IfNoneMatch="*")
            return True

        return bool(self._send_request(key, create_object, expected_code="PreconditionFailed"))

    def list_keys(self, prefix: str) -> list[str]:
        return list(self.list_sizes(prefix))

    def list_sizes(self, prefix: str) -> dict[str, int]:
        def list_objects(name: str) -> dict[str, int]:
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=f"{name}/"
            )
            return {
                item["Key"]: item["Size"] for page in pages for item in page.get("Contents", [])
            }

        sizes = self._send_request(prefix, list_objects) or {}
        # Some servers and web consoles represent directories as empty objects.
        return {
            validate_key(name.removeprefix(self._prefix)): sizes[name]
            for name in sorted(sizes)
            if not name.endswith("/")
        }

    def upload(self, source: Path, key: str) -> None:
        self._send_request(
            key, lambda name: self._client.upload_file(str(source), self._bucket, name)
        )

    def download(self, key: str, target: Path) -> bool:
        def download_object(name: str) -> bool:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._client.download_file(self._bucket, name, str(target))
            return True

        return bool(self._send_request(key, download_object, expected_code="404"))

    def delete(self, key: str) -> None:
        self._send_request(
            key, lambda name: self._client.delete_object(Bucket=self._bucket, Key=name)
        )

    def _send_request(
        self, key: str, request: Callable[[str], T], expected_code: str | None = None
    ) -> T | None:
        """Call `request` with the object name of `key`, retrying transient errors.

        Returns:
            The result of `request`, or None if S3 responds with the error code `expected_code`.

        Raises:
            StorageError: The request failed with any other error, or the retries timed out.
        """
        retrying = Retrying(
            retry=retry_if_exception(lambda error: self._was_reachable and _is_transient(error)),
            after=partial(self._start_timeout_on_first_failure, key),
            wait=wait_fixed(_RETRY_INTERVAL_SECONDS),
            stop=stop_after_delay(RETRY_TIMEOUT_SECONDS),
            reraise=True,
        )
        result = None
        try:
            result = retrying(request, self._prefix + validate_key(key))
        except (ClientError, BotoCoreError, Boto3Error, OSError) as error:
            if not (expected_code and _get_error_code(error) == expected_code):
                if _is_transient(error):
                    self._was_reachable = False  # Later requests do not wait for another timeout.
                raise StorageError(f"storage {self.get_uri(key)}: {error}") from error
        self._was_reachable = True
        return result

    def _start_timeout_on_first_failure(self, key: str, state: RetryCallState) -> None:
        """After the first failed attempt, print a warning and restart the timer of `state`.

        The timeout excludes that attempt, because a large transfer can take longer on its own.
        """
        if state.attempt_number == 1 and state.outcome and state.outcome_timestamp:
            state.start_time = state.outcome_timestamp
            print_status(
                f"warning: storage {self.get_uri(key)}: {state.outcome.exception()}\n"
                f"Retrying for up to {RETRY_TIMEOUT_SECONDS} seconds."
            )


def _get_error_code(error: Exception) -> str | None:
    """Return the S3 error code of `error`, or None if it is not a response from the server."""
    return error.response["Error"].get("Code") if isinstance(error, ClientError) else None


def _is_transient(error: BaseException | None) -> bool:
    """Return whether a request that failed with `error` may succeed when it is retried."""
    if isinstance(error, ClientError):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        # 409 is a conflict between concurrent conditional writes, and 429 is rate limiting.
        return status >= 500 or status in (409, 429)
    if isinstance(error, _CONNECTION_ERRORS):
        return True
    # The error of a failed upload wraps the server's error.
    return isinstance(error, Boto3Error) and _is_transient(error.__context__)
