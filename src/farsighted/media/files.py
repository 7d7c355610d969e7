"""Reading users' files, from disk or from S3."""

import functools
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from farsighted.errors import FarsightedError, UnreadableError

S3_PREFIX = "s3://"

_BLOCK_BYTES = 1 << 18
_SAMPLED_BLOCKS = 16
_WHOLE_DOWNLOAD_BYTES = 1 << 25


@functools.cache
def s3_file_system(bucket: str) -> Any:
    """A connection that follows the usual ``AWS_*`` settings."""
    from pyarrow import fs

    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if not endpoint:
        with suppress(OSError):  # The bucket knows best, but a private network may not let it say.
            region = fs.resolve_s3_region(bucket)
    # The defaults give up after a three-second stall, which would have good files skipped.
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region,
        connect_timeout=10,
        request_timeout=60,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=4),
    )


def split_s3(url: str) -> tuple[Any, str]:
    """The file system and the ``bucket/key`` of a URL."""
    key = url.removeprefix(S3_PREFIX)
    return s3_file_system(key.partition("/")[0]), key


@contextmanager
def open_file(path: str | os.PathLike[str], whole: bool = True) -> Iterator[BinaryIO]:
    """Open a file to decode. Whatever goes wrong meanwhile becomes an `UnreadableError`.

    Unless it is to be read ``whole``, only the parts that are read are downloaded.
    """
    try:
        with _open(os.fspath(path), whole) as file:
            if file.seek(0, os.SEEK_END) == 0:
                raise UnreadableError("empty file")
            file.seek(0)
            yield file
    except FarsightedError:
        raise
    except Exception as error:  # Decoders meet damage with errors of nearly every type.
        raise UnreadableError(reason_for(error)) from error


def reason_for(error: BaseException) -> str:
    """One line that says what went wrong, without the path."""
    if isinstance(error, MemoryError):
        return "too large for the free memory"
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(reason.split())


def suffix_of(path: str | os.PathLike[str]) -> str:
    """The extension in lower case, without its dot."""
    _, dot, suffix = os.fspath(path).rpartition(".")
    return suffix.lower() if dot else ""


def first_bytes(file: BinaryIO) -> bytes:
    """The start of a file, which is left rewound."""
    file.seek(0)
    head = file.read(32)
    file.seek(0)
    return head


def hash_open_file(file: BinaryIO, sampled: bool) -> str:
    """A hash of a file's size and bytes, or of evenly spaced samples of them."""
    size = file.seek(0, os.SEEK_END)
    step = _BLOCK_BYTES
    if sampled:
        step = max(step, (size - _BLOCK_BYTES) // (_SAMPLED_BLOCKS - 1))
    digest = xxhash.xxh3_128(seed=size)
    for offset in range(0, size, step):
        file.seek(offset)
        digest.update(file.read(_BLOCK_BYTES))
    file.seek(0)
    return digest.hexdigest()


def _open(path: str, whole: bool) -> BinaryIO:
    if not path.startswith(S3_PREFIX):
        if not stat.S_ISREG(Path(path).stat().st_mode):  # Opening a pipe would wait for ever.
            raise UnreadableError("not a regular file")
        return Path(path).open("rb")
    file_system, key = split_s3(path)
    remote = file_system.open_input_file(key)
    if not whole or remote.size() > _WHOLE_DOWNLOAD_BYTES:
        return io.BufferedReader(remote, _BLOCK_BYTES)
    with remote:
        return io.BytesIO(remote.read())
