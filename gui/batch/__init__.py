"""The dialog that matches many inputs to one reference."""
