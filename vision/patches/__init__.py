"""Small patches of two images, compared under a map: to prove it, extend it and sharpen it."""
