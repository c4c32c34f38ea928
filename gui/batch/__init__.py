"""The dialogs that align many inputs, or the frames of one stack, to a reference."""
