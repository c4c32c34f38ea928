"""The work that a person edits in the window, free of Qt."""
