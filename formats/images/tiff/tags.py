"""The TIFF tags that are handed between files and libraries."""

from typing import Any

Tag = tuple[int, Any, Any, Any, bool]
"""As tifffile takes one: code, type, count, value, and whether it is for the first page alone."""
CLASSIC_BYTES = 2**32 - 2**25  # beyond which the tags' offsets need a BigTIFF
GEOKEY_TAGS = (34735, "H"), (34736, "d"), (34737, "s")
PLACING_TAGS = (33922, 34264)  # tie points, and the whole matrix
GDAL_TAGS = (33550, *PLACING_TAGS, *(code for code, _ in GEOKEY_TAGS), 42112, 42113)
PRIVATE_TAGS = 32768  # and above
OTHERWISE_READ = (*GDAL_TAGS, 32997, 32998, 33432, 50838, 50839)  # depth, copyright and ImageJ
TEXT_TAGS = {
    269: "DocumentName",
    271: "Make",
    272: "Model",
    285: "PageName",
    306: "DateTime",
    315: "Artist",
    316: "HostComputer",
    33432: "Copyright",
}
