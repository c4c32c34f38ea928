"""Rasters taken through maps onto other grids."""
