"""Icons and generated examples."""
