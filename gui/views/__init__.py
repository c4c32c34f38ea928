"""The images, side by side or overlaid, with the pairs drawn on them."""
