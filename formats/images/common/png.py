"""A PNG file's chunks. Decoders refuse much text, and overlook EXIF that follows the pixels."""

import zlib
from collections.abc import Iterator
from contextlib import suppress

SIGNATURE_BYTES, HEADER_BYTES = 8, 33
TEXT = (b"tEXt", b"zTXt", b"iTXt")
COLOUR_SPACE = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_MOST_TEXT = 1 << 26


def chunks(data: bytes, start: int = SIGNATURE_BYTES) -> Iterator[tuple[bytes, memoryview]]:
    """Each one's type, and all of its bytes."""
    while start < len(data):
        end = start + 12 + int.from_bytes(data[start : start + 4])
        yield (kind := data[start + 4 : start + 8]), memoryview(data)[start:end]
        start = len(data) if kind == b"IEND" else end


def text_fields(data: bytes) -> list[tuple[str, str]]:
    """From a run of chunks. Colour spaces are in hexadecimal, and damaged text is passed over."""
    fields, room = [], _MOST_TEXT
    for kind, chunk in chunks(data, 0):
        key, _, text = bytes(chunk[8:-4]).partition(b"\0")
        is_packed = kind == b"zTXt" or (kind == b"iTXt" and text[:1] == b"\1")
        text = text[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else text[kind == b"zTXt" :]
        if kind in COLOUR_SPACE:
            fields.append((kind.decode(), chunk[8:-4].hex()))
        with suppress(zlib.error):
            if kind in TEXT and room > 0:
                text = zlib.decompressobj().decompress(text, room) if is_packed else text
                encoding, room = "utf-8" if kind == b"iTXt" else "latin-1", room - len(text)
                fields.append((key.decode("latin-1"), text.decode(encoding, "replace")))
    return fields
