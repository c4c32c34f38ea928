"""What a CZI holds beside its image. pylibCZIrw does not read it, so this follows the layout."""

import struct
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tiepoint.formats.atomic import write_file
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.metadata import described, with_unread
from tiepoint.formats.rasters.on_demand import OpenImage, in_memory
from tiepoint.formats.rasters.raster import Raster

_FILE_HEADER = struct.Struct("<104xq")
_SEGMENT = struct.Struct("<32xi252x")  # its count of entries or of bytes
_ENTRY = struct.Struct("<12xq20x8s80s")
_EVENT = struct.Struct("<idii")
_EVENTS = {0: "marker", 1: "time change", 2: "bleach start", 3: "bleach stop", 4: "trigger"}
_IMAGES = ("CZI", "ZISRAW")
_XML = ("CZEXP", "CZHWS", "CZMVM", "CZFBMX")
_SERIES = {"CZTIMS": "s", "CZFOC": "µm"}
_MOLECULES = "CZPML"  # positions in a layout that Zeiss has not published
_MOST_TEXT = 16 * 2**20


@dataclass(frozen=True)
class _Attachment:
    path: Path
    name: str
    kind: str
    start: int
    length: int

    def content(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return file.read(self.length)


def with_attachments(image: Raster, path: Path, read: Callable[[OpenImage], Raster]) -> Raster:
    """Images, such as a slide's label, become further pages, and the rest text."""
    pictures, notes, unread = [], [image.metadata.get("notes", "")], []
    for each in _attachments(path.absolute()):
        if each.kind in _IMAGES:
            pictures.append(each)
        elif each.kind == _MOLECULES or each.length > _MOST_TEXT:
            unread.append(f"attachment “{each.name}”")
        elif each.name != "Thumbnail" and (text := _text(each)):
            notes.append(f"{each.name}: {text}")
    if pictures:
        image = described(image, further=partial(_pictures, pictures, read))
    return with_unread(described(image, notes="\n".join(notes)), *unread)


def _attachments(path: Path) -> Iterator[_Attachment]:
    with path.open("rb") as file:
        (directory,) = _FILE_HEADER.unpack(file.read(_FILE_HEADER.size))
        if not directory:
            return
        file.seek(directory)
        (count,) = _SEGMENT.unpack(file.read(_SEGMENT.size))
        for start, kind, name in _ENTRY.iter_unpack(file.read(count * _ENTRY.size)):
            file.seek(start)
            (length,) = _SEGMENT.unpack(file.read(_SEGMENT.size))
            yield _Attachment(path, _string(name), _string(kind), start + _SEGMENT.size, length)


def _string(stored: bytes) -> str:
    return stored.partition(b"\0")[0].decode(errors="replace")


def _text(attachment: _Attachment) -> str:
    content, kind = attachment.content(), attachment.kind
    count = int.from_bytes(content[4:8], "little")
    if kind in _SERIES:
        values = np.frombuffer(content[8:], "<f8", count).tolist()
        return ", ".join(f"{value} {_SERIES[kind]}" for value in values)
    if kind == "CZEVL":
        return "; ".join(_events(content, count))
    return _string(content) if kind in _XML else f"{kind} in Base64 {b64encode(content).decode()}"


def _events(content: bytes, count: int) -> Iterator[str]:
    end = 8
    for _ in range(count):
        _, time, kind, length = _EVENT.unpack_from(content, end)
        end += _EVENT.size + length
        yield f"{_EVENTS.get(kind, kind)} at {time} s {_string(content[end - length : end])}"


def _pictures(attached: list[_Attachment], read: Callable[[OpenImage], Raster]) -> list[Raster]:
    """Each is a whole CZI, which the library can only open as a file."""
    pictures = []
    for each in attached:
        with reading(each.path, "CZI"), TemporaryDirectory() as folder:
            write_file(path := Path(folder, "attached.czi"), each.content(), overwrite=False)
            with (opened := OpenImage(path, "CZI")).files:
                pictures.append(described(in_memory(read(opened), each.path), name=each.name))
    return pictures
