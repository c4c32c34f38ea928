"""The Tools menu, which runs the papers' estimators on tables, and the Embedding panel."""
