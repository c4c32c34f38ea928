"""Images, tables and match files, in and out."""
