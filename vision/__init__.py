"""Pixels to points: detection, descriptors, refinement and warping."""
