"""The window. It shows and edits; the layers below compute."""
