"""A location in S3, through boto3 with its usual credentials, region and endpoint."""

import functools
import itertools
import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from s3transfer.exceptions import RetriesExceededError, S3DownloadFailedError

from danvec.conf.errors import DanvecError
from danvec.conf.settings import StoreSettings
from danvec.store.files import inside, scratch
from danvec.store.lease import leased
from danvec.store.location import Entry, Location

_CONDITION_FAILED = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}
_DELETES_AT_ONCE = 1000
_KEPT_COPIES = ExitStack()


@dataclass(frozen=True)
class S3Location(Location):
    bucket: str
    key: str
    settings: StoreSettings

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    def __truediv__(self, name: str) -> Self:
        return replace(self, key=self._prefix + name) if name else self

    @property
    def spark_url(self) -> str:
        return f"s3a://{self.bucket}/{self.key}"

    def read(self) -> tuple[bytes, str] | None:
        with self._client() as s3:
            try:
                answer = s3.get_object(Bucket=self.bucket, Key=self.key)
            except s3.exceptions.NoSuchKey:
                return None
            return answer["Body"].read(), answer["ETag"]

    def write(self, data: bytes) -> None:
        self._put(data)

    def swap(self, data: bytes, tag: str | None) -> str | None:
        _require_conditions(replace(self, key=self.key.rpartition("/")[0]) / ".probe")
        if written := self._put(data, **({"IfMatch": tag} if tag else {"IfNoneMatch": "*"})):
            return written
        # If an answer was lost, boto3's second try fails on what its first one wrote.
        found = self.read()
        return found[1] if found and found[0] == data else None

    def upload(self, source: Path) -> None:
        with self._client() as s3:
            s3.upload_file(str(source), self.bucket, self.key)

    def download(self, target: Path) -> None:
        with self._client() as s3, target.open("wb") as file:
            s3.download_fileobj(self.bucket, self.key, file)

    def walk(self) -> Iterator[Entry]:
        with self._client() as s3:
            # A key sorts before all that start with it, so one result shows whether this is a file.
            first = s3.list_objects_v2(Bucket=self.bucket, Prefix=self.key, MaxKeys=1).get("Contents", [])
            yield from (Entry("", found["Size"], found["ETag"]) for found in first if found["Key"] == self.key)
            for page in s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=self._prefix):
                for found in page.get("Contents", []):
                    if not found["Key"].endswith("/"):  # consoles mark a folder with such a key
                        yield Entry(found["Key"].removeprefix(self._prefix), found["Size"], found["ETag"])

    def delete(self) -> None:
        keys = iter([{"Key": (self / entry.name).key} for entry in self.walk()])
        with self._client() as s3:
            while some := list(itertools.islice(keys, _DELETES_AT_ONCE)):
                if errors := s3.delete_objects(Bucket=self.bucket, Delete={"Objects": some}).get("Errors"):
                    raise DanvecError(f"S3 would not delete {errors[0]['Key']}: {errors[0]['Code']}.")

    def abandon_uploads(self) -> None:
        with self._client() as s3:
            for page in s3.get_paginator("list_multipart_uploads").paginate(Bucket=self.bucket, Prefix=self._prefix):
                for upload in page.get("Uploads", []):
                    s3.abort_multipart_upload(Bucket=self.bucket, Key=upload["Key"], UploadId=upload["UploadId"])

    def locked(self) -> AbstractContextManager[None]:
        return leased(self, self.settings.lease_s)

    def opened(self) -> AbstractContextManager[Path]:
        return _copy(self, tuple(self.walk()))

    def fetched(self, *names: str) -> Path:
        found = ((name, entry) for name in names or [""] for entry in (self / name).walk())
        return _kept_copy(self, tuple(replace(entry, name=f"{name}/{entry.name}".strip("/")) for name, entry in found))

    @contextmanager
    def staged(self) -> Iterator[Path]:
        with scratch() as folder:
            yield Path(folder)
            for path in filter(Path.is_file, Path(folder).rglob("*")):
                (self / str(path.relative_to(folder))).upload(path)

    @property
    def _prefix(self) -> str:
        return f"{self.key}/" if self.key else ""

    def _put(self, data: bytes, **condition: str) -> str | None:
        with self._client() as s3:
            try:
                return s3.put_object(Bucket=self.bucket, Key=self.key, Body=data, **condition)["ETag"]
            except ClientError as error:
                if error.response["Error"]["Code"] in _CONDITION_FAILED:
                    return None
                raise

    @contextmanager
    def _client(self) -> Iterator[Any]:
        """A failure is named by its kind alone: boto3's own text can quote the endpoint's URL or a key."""
        try:
            yield _connect(self.settings, os.getpid())
        except (BotoCoreError, Boto3Error, ClientError, RetriesExceededError, S3DownloadFailedError) as error:
            cause = error.__context__ if isinstance(error, Boto3Error) and error.__context__ else error
            kind = cause.response["Error"]["Code"] if isinstance(cause, ClientError) else type(cause).__name__
            raise DanvecError(f"S3 failed at {self}: {kind}.") from None


@functools.cache
def _connect(settings: StoreSettings, process: int) -> Any:
    """A forked process must not share its parent's connections."""
    retries = {"mode": "standard", "total_max_attempts": settings.attempts}
    timeouts = {"connect_timeout": min(5, settings.timeout_s), "read_timeout": settings.timeout_s}
    try:
        return boto3.Session().client("s3", config=Config(retries=retries, max_pool_connections=64, **timeouts))
    except ValueError:
        raise DanvecError("The S3 endpoint is not a valid URL: check AWS_ENDPOINT_URL.") from None


@functools.cache
def _require_conditions(probe: S3Location) -> None:
    """Some servers ignore conditions without a word. There, two jobs could each overwrite the other's commit."""
    probe.write(b"")
    for condition in ({"IfNoneMatch": "*"}, {"IfMatch": f'"{uuid.uuid4().hex}"'}):
        if probe._put(b"", **condition):
            raise DanvecError(
                f"The server of s3://{probe.bucket} ignores conditional writes, so a store is unsafe there."
            )


@contextmanager
def _copy(location: S3Location, entries: tuple[Entry, ...]) -> Iterator[Path]:
    with scratch() as folder:
        copy = Path(folder, "copy")
        for entry in entries:
            target = inside(copy, entry.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            (location / entry.name).download(target)
        yield copy


@functools.cache
def _kept_copy(location: S3Location, entries: tuple[Entry, ...]) -> Path:
    return _KEPT_COPIES.enter_context(_copy(location, entries))
