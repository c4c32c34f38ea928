"""The route for stars, beads and nuclei: points that all look alike."""
