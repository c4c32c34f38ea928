from .leverage_sort import leverage_scores as leverage_scores
from .leverage_sort import levsort as levsort
