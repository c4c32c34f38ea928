"""Z-stacks, which are read a slice at a time: their spots and labels, and resampling them."""
