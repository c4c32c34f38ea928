"""The two papers' estimators other than LevSort: maximum likelihood, denoising and embedding."""
