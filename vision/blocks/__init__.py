"""The verifier for different sensors and stains: blocks, compared by their orientation fields."""
