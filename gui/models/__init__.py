"""What the window knows. Views read these and controllers change them."""
