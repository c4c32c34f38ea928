"""How large an image may be. Readers check this from the header, before decoding."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError

MAX_PIXELS = 1_000_000_000
MAX_BYTES = 16 * 2**30


def check_size(name: Path | str, width: int, height: int, bytes_per_pixel: int) -> None:
    """`bytes_per_pixel` counts every channel and page."""
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} is {width} × {height} pixels, over the limit of {MAX_PIXELS // 10**6:,} "
            "megapixels. Crop or reduce it first."
        )
    if (size := width * height * bytes_per_pixel) > MAX_BYTES:
        raise InputError(
            f"{name} takes {size / 2**30:.1f} GB in memory, over the limit of "
            f"{MAX_BYTES >> 30} GB. Use fewer pages or channels."
        )
    if not width * height * bytes_per_pixel:
        raise InputError(f"{name} has no pixels.")


def check_type(name: Path, type_name: str) -> None:
    if type_name.startswith("complex"):
        raise InputError(f"{name} holds complex numbers. Save their magnitude instead.")
