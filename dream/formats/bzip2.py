"""Reads a .bz2 file from any byte on, so that actors can share one.

It is a row of blocks that are packed independently, in one stream or in many. A block starts with a
mark of 48 bits, at any bit.
"""

import bz2
from collections.abc import Iterator
from typing import IO

_BLOCK_MARK, _END_MARK = 0x314159265359, 0x177245385090
_MARK_BITS, _CHECKSUM_BITS = 48, 32
_READ = 1 << 20
# A packed block is under a megabyte.
_LONGEST_BLOCK = 2 << 20


def blocks_from(stream: IO[bytes], start: int) -> Iterator[tuple[int, bytes]]:
    """Each block that starts at or after the byte `start`: that byte, and what it unpacks to."""
    stream.seek(start)
    data, opened = b"", None
    searched = 0
    while fresh := stream.read(_READ):
        data += fresh
        for bit, mark in _marks(data, searched):
            searched = bit + 1
            if opened is not None:
                try:
                    yield start + opened // 8, _unpacked(data, opened, bit)
                except (OSError, ValueError):
                    continue  # packed bytes may spell a mark by chance
            opened = bit if mark == _BLOCK_MARK else None
        passed = max(0, len(data) - 7) if opened is None else opened // 8
        data, start, searched = data[passed:], start + passed, max(0, searched - 8 * passed)
        opened = None if opened is None else opened % 8
        if len(data) > _LONGEST_BLOCK:
            break
    if opened is not None:
        raise EOFError(f"the block at byte {start:,} cannot be unpacked")


def _marks(data: bytes, first_bit: int) -> list[tuple[int, int]]:
    found = []
    for mark in (_BLOCK_MARK, _END_MARK):
        for shift in range(8):
            # The five bytes that the mark fills whole, wherever it starts in the byte before.
            middle, at = (mark << (8 - shift)).to_bytes(7)[1:6], first_bit // 8
            while (at := data.find(middle, at + 1)) > 0:
                bit = 8 * (at - 1) + shift
                is_whole = first_bit <= bit <= 8 * len(data) - _MARK_BITS
                if is_whole and _bits(data, bit, bit + _MARK_BITS) == mark:
                    found.append((bit, mark))
    return sorted(found)


def _bits(data: bytes, start: int, end: int) -> int:
    return int.from_bytes(data[start // 8 : -(-end // 8)]) >> (-end % 8) & ((1 << end - start) - 1)


def _unpacked(data: bytes, start: int, end: int) -> bytes:
    """Makes the block a stream of its own, whose checksum is then the block's."""
    checksum = _bits(data, start + _MARK_BITS, start + _MARK_BITS + _CHECKSUM_BITS)
    bits = (_bits(data, start, end) << _MARK_BITS | _END_MARK) << _CHECKSUM_BITS | checksum
    length = end - start + _MARK_BITS + _CHECKSUM_BITS
    return bz2.decompress(b"BZh9" + (bits << (-length % 8)).to_bytes(-(-length // 8)))
