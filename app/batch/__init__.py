"""Matching many inputs to one reference, in parallel, into a folder that can be resumed."""
