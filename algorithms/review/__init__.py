"""A fresh fit and verdict for pairs that a person has placed or edited. Start at `judging`."""
