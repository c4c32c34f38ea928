"""Files out of the window and into it: exports, pictures, pairs, and applying a map."""
