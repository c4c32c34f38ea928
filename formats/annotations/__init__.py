"""Shapes drawn on an image, taken to another: GeoJSON, and ImageJ's selections."""
