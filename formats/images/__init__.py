"""Image files in and out. Each decoder is imported only when a file needs it."""
