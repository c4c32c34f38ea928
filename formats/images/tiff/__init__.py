"""TIFF, with the layouts of ImageJ, OME and slides."""
