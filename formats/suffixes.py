"""The endings of the file names that Tiepoint reads, in lower case."""

TIFF_SUFFIXES = (".tif", ".tiff")
FITS_SUFFIXES = (".fits", ".fit", ".fts")
MRC_SUFFIXES = (".mrc", ".mrcs")
NATIVE_SUFFIXES = (".nd2", ".czi", ".lif", ".dcm", *MRC_SUFFIXES, ".map", ".rec", ".st", ".zarr")
ZARR_FILES = ("zarr.json", ".zattrs")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".webp", ".bmp", ".avif", ".gif", ".pgm", ".ppm"),
    *(".svs", ".ndpi", ".btf", ".qptiff", ".jp2", ".j2k", ".vrt"),
    *NATIVE_SUFFIXES,
    *TIFF_SUFFIXES,
    *FITS_SUFFIXES,
    *(".fz", ".fits.gz"),
)
SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".cat")
GEOJSON_SUFFIXES = (".geojson", ".json")
ROI_SUFFIXES = (".roi", ".zip")
VOTABLE_SUFFIXES = (".vot", ".votable", ".xml")
IPAC_SUFFIXES = (".tbl", ".ipac")
ZIPPED_SUFFIXES = tuple(f"{each}.gz" for each in (*TEXT_SUFFIXES, ".ecsv", *VOTABLE_SUFFIXES))
XYLIST_SUFFIXES = (".xyls", ".axy")
TABLE_SUFFIXES = (
    *TEXT_SUFFIXES,
    *ZIPPED_SUFFIXES,
    *XYLIST_SUFFIXES,
    ".ecsv",
    ".vot",
    ".votable",
    *IPAC_SUFFIXES,
    ".npy",
    ".npz",
    ".roi",
    "roiset.zip",
    *SPREADSHEET_SUFFIXES,
)
