"""The estimators by the names that users choose. Free of NumPy, so that `--help` is instant."""

from enum import StrEnum


class Regressor(StrEnum):
    AUTO = "auto"
    LEVSORT = "levsort"
    PERMUTATION = "permutation"
    CLUSTERING = "clustering"


class Denoiser(StrEnum):
    SVT = "svt"
    SQRT_LASSO = "sqrt-lasso"


class Embedder(StrEnum):
    DUO_LANDMARK = "duo-landmark"
    PCA = "pca"
    KERNEL_PCA = "kernel-pca"


TITLES: dict[str, str] = {
    Regressor.AUTO: "Automatic",
    Regressor.LEVSORT: "LevSort",
    Regressor.PERMUTATION: "Permutation maximum likelihood",
    Regressor.CLUSTERING: "Clustering maximum likelihood",
    Denoiser.SVT: "Singular value thresholding",
    Denoiser.SQRT_LASSO: "Square-root LASSO",
    Embedder.DUO_LANDMARK: "Duo-landmark",
    Embedder.PCA: "Joint PCA",
    Embedder.KERNEL_PCA: "Joint kernel PCA",
}
