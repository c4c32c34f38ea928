"""The verifier for images with like tones: corner patches, compared by ZNCC of either sign."""
