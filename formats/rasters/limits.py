"""How large an image may be. Readers check this from the header, before decoding."""

from pathlib import Path

from tiepoint.algorithms.errors import InputError

MAX_PIXELS = 1_000_000_000
MAX_BYTES = 16 * 2**30
MAX_TILED_PIXELS = 250_000_000_000  # a whole glass slide at 0.1 µm has 190 gigapixels
SMALL_BYTES = 128 * 2**20


def is_small(size_in_bytes: int) -> bool:
    """Whether holding all the pixels is quicker than going tile by tile, and costs little."""
    return size_in_bytes <= SMALL_BYTES


def check_tiled_size(name: Path | str, width: int, height: int, planes: int) -> None:
    """For an image that is never in memory as a whole."""
    if width * height > MAX_TILED_PIXELS:
        raise InputError(
            f"{name} is {width} × {height} pixels, over the limit of "
            f"{MAX_TILED_PIXELS // 10**9} gigapixels. Crop or reduce it first."
        )
    if not width * height * planes:
        raise InputError(f"{name} has no pixels.")


def check_size(name: Path | str, width: int, height: int, bytes_per_pixel: int) -> None:
    """`bytes_per_pixel` counts every channel and page."""
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} is {width} × {height} pixels, over the limit of {MAX_PIXELS // 10**6:,} "
            "megapixels for an image that is held whole. Use a tiled TIFF, or crop it."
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
