"""The leverage and residual plots, linked to the selection, and the dialogs' charts."""
