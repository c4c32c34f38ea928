"""What the window draws, computed without Qt: screenfuls of pixels, samples and plotted values."""
