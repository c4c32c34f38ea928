"""Map and sky coordinates in the window: their systems, typed control points, and A's place."""
