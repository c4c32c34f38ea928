"""The papers' estimators on numeric tables, as the command line and the window both run them."""
