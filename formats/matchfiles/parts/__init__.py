"""What the formats' modules are built from."""
