"""JPEG, PNG, WebP and their like."""
