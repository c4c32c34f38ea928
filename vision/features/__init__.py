"""The route for photographs: matched SIFT keypoints vote for maps."""
