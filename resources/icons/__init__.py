"""Line icons on a 24 × 24 grid. The window replaces `currentColor` with its theme's ink."""
