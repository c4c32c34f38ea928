"""FITS images, and the WCS that places them on the sky."""
