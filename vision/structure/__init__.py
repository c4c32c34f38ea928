"""Matching by the directions of edges, which different sensors and stains have in common."""
