"""An image in memory, or standing in for one on the disk, whatever its file's format."""
