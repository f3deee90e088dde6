"""An S3 bucket through boto3: patient in an outage, and plain about what cannot be mended.

boto3 finds the endpoint, region and credentials in its usual places. None of them is held here.
"""

import io
import itertools
import logging
import os
import re
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from seedwise.errors import StoreError, UsageError
from seedwise.orchestrator.spec.portable import redact

T = TypeVar("T")
R = TypeVar("R")

SCHEME = "s3://"
OUTAGE_SECONDS = 600.0
FIRST_CONTACT_SECONDS = 3.0  # a server that has never answered is more likely a wrong address
THREADS = 16
MULTIPART_BYTES = 64 * 2**20

_PASSING = ("RequestTimeout", "SlowDown", "ConditionalRequestConflict", "IncompleteBody")
_CURES = {
    "NoSuchBucket": "Create the bucket, or correct its name.",
    "NotImplemented": "The server must support conditional writes (If-Match, If-None-Match).",
    "NoCredentialsError": "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.",
}
_DENIED = "Check the AWS credentials, and that they may list, read, write and delete there."


@dataclass(frozen=True)
class Stored:
    data: bytes
    etag: str
    age: float  # in seconds, by the server's clock


@dataclass(frozen=True)
class Listed:
    key: str
    size: int
    etag: str


def split(uri: str) -> tuple[str, str]:
    """The bucket and the key of an s3:// address."""
    name, _, key = uri.removeprefix(SCHEME).partition("/")
    if ":" in name or "@" in name:
        raise UsageError(
            "an s3:// address holds only a bucket and a prefix. Put credentials in "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL."
        )
    if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
        raise UsageError(f"{redact(uri)} names no bucket. Write s3://bucket/prefix.")
    return name, key.strip("/")


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    pool = ThreadPoolExecutor(THREADS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Bucket:
    def __init__(self, name: str, patience: float = OUTAGE_SECONDS) -> None:
        self.name, self.patience = name, patience
        self._has_answered = False

    def get(self, key: str) -> Stored | None:
        def get(client: Any) -> Stored:
            reply = client.get_object(Bucket=self.name, Key=key)
            now = parsedate_to_datetime(reply["ResponseMetadata"]["HTTPHeaders"]["date"])
            age = (now - reply["LastModified"]).total_seconds()
            return Stored(reply["Body"].read(), reply["ETag"], age)

        return self._call(key, get, none_on=("NoSuchKey",))

    def put(self, key: str, data: bytes) -> None:
        if len(data) < MULTIPART_BYTES:
            self._call(key, lambda c: c.put_object(Bucket=self.name, Key=key, Body=data))
        else:
            self._call(key, lambda c: c.upload_fileobj(io.BytesIO(data), self.name, key))

    def replace(self, key: str, data: bytes, etag: str | None) -> str | None:
        """Writes if the key holds that version (None: nothing), and gives the new version.

        None may also mean that an attempt whose reply was lost has landed.
        """
        condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        return self._call(
            key,
            lambda c: c.put_object(Bucket=self.name, Key=key, Body=data, **condition)["ETag"],
            none_on=("PreconditionFailed", "NoSuchKey"),
        )

    def upload(self, path: Path, key: str) -> None:
        def upload(client: Any) -> None:
            with path.open("rb") as file:
                client.upload_fileobj(file, self.name, key)

        self._call(key, upload)

    def download(self, key: str, path: Path, etag: str | None = None) -> bool:
        """False if there is no such key, or if it no longer holds that version."""

        def download(client: Any) -> bool:
            reply = client.get_object(
                Bucket=self.name, Key=key, **({"IfMatch": etag} if etag else {})
            )
            with path.open("wb") as file:
                file.writelines(reply["Body"].iter_chunks(2**20))
            return True

        return bool(self._call(key, download, none_on=("NoSuchKey", "PreconditionFailed")))

    def copy(self, source: Listed, key: str) -> None:
        origin = {"Bucket": self.name, "Key": source.key}
        if source.size < MULTIPART_BYTES:
            self._call(key, lambda c: c.copy_object(CopySource=origin, Bucket=self.name, Key=key))
        else:
            self._call(key, lambda c: c.copy(origin, self.name, key))

    def delete(self, key: str) -> None:
        self._call(key, lambda c: c.delete_object(Bucket=self.name, Key=key), ("NoSuchKey",))

    def objects(self, prefix: str) -> list[Listed]:
        found = (entry for page in self._pages(prefix) for entry in page.get("Contents", ()))
        return [Listed(entry["Key"], entry["Size"], entry["ETag"]) for entry in found]

    def folders(self, prefix: str) -> list[str]:
        pages = self._pages(prefix, Delimiter="/")
        found = (entry["Prefix"] for page in pages for entry in page.get("CommonPrefixes", ()))
        return [folder.removeprefix(prefix).rstrip("/") for folder in found]

    def _pages(self, prefix: str, **options: str) -> list[dict[str, Any]]:
        def pages(client: Any) -> list[dict[str, Any]]:
            paginator = client.get_paginator("list_objects_v2")
            return list(paginator.paginate(Bucket=self.name, Prefix=prefix, **options))

        return self._call(prefix, pages) or []

    def _call(
        self, key: str, request: Callable[[Any], R], none_on: tuple[str, ...] = ()
    ) -> R | None:
        from botocore import exceptions

        patience = min(
            self.patience, self.patience if self._has_answered else FIRST_CONTACT_SECONDS
        )
        began, address = time.monotonic(), f"{SCHEME}{self.name}/{key}"
        for attempt in itertools.count():
            try:
                result = request(_client())
                break
            except exceptions.ClientError as error:
                code = error.response.get("Error", {}).get("Code")
                status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
                if code in none_on:
                    result = None
                    break
                if code not in _PASSING and status not in (408, 429, 500, 502, 503, 504):
                    raise _explained(address, error, _CURES.get(code, _DENIED)) from None
                failure: Exception = error
            except (
                exceptions.ConnectionError,
                exceptions.HTTPClientError,
                exceptions.IncompleteReadError,
                exceptions.FlexibleChecksumError,
            ) as error:
                failure = error
            except exceptions.BotoCoreError as error:
                cure = _CURES.get(type(error).__name__, "Check the AWS settings.")
                raise _explained(address, error, cure) from None
            if time.monotonic() - began >= patience:
                cure = "Nothing stored is lost. Check the network and AWS_ENDPOINT_URL; run again."
                raise _explained(address, failure, cure) from None
            if attempt == 7:
                message = "%s does not answer. Trying again for up to %.0f s."
                logging.getLogger("seedwise").warning(message, address, patience)
            time.sleep(min(0.05 * 2 ** min(attempt, 10), 5))
        self._has_answered = True
        return result


def _explained(address: str, error: Exception, cure: str) -> StoreError:
    return StoreError(redact(f"cannot use {address}: {str(error).rstrip('.')}. {cure}"))


def _client() -> Any:
    settings = frozenset((name, os.environ[name]) for name in os.environ if name[:4] == "AWS_")
    return _client_for(os.getpid(), settings)


@lru_cache(maxsize=1)
def _client_for(process: int, settings: frozenset[tuple[str, str]]) -> Any:
    """A client must not outlive the settings that it read, or cross a fork."""
    import boto3
    from botocore.config import Config

    config = Config(
        retries={"mode": "standard", "total_max_attempts": 1},  # `_call` does the retrying
        connect_timeout=5,
        read_timeout=30,
        max_pool_connections=2 * THREADS,
    )
    try:
        return boto3.Session().client("s3", config=config)
    except ValueError as error:
        message = f"{error}. Set AWS_ENDPOINT_URL to an address such as https://host:9000."
        raise UsageError(redact(message)) from None
