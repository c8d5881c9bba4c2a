"""Fingerprints: short, stable names for content."""

import hashlib
import json
from typing import IO

DIGEST_BYTES = 16


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[: 2 * DIGEST_BYTES]


def stream_checksum(stream: IO[bytes]) -> str:
    """Equals `checksum(stream.read())`, in constant memory."""
    digest = hashlib.sha256()
    while block := stream.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()[: 2 * DIGEST_BYTES]


def fingerprint(*values: object) -> str:
    """A name for JSON values that does not depend on the order of dictionary keys."""
    return checksum(json.dumps(values, sort_keys=True, separators=(",", ":")).encode())
