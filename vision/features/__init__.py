"""The route for photographs: SIFT descriptors suggest maps, and patches prove them."""
