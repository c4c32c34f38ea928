from .denoising import sqrt_lasso as sqrt_lasso
from .denoising import svt as svt
from .embedding import duo_landmark as duo_landmark
from .embedding import joint_kernel_pca as joint_kernel_pca
from .embedding import joint_pca as joint_pca
from .leverage_sort import leverage_scores as leverage_scores
from .leverage_sort import levsort as levsort
from .noise_floor import denoise as denoise
