"""Two views of a scene with depth, where each point of A has a line in B and not a place.

geometry    the fundamental matrix and the main plane, as results hold them
planes      the main plane, and the pairs that stand out from it
fitting     least squares and random sample consensus
judging     `judge_epipolar`: a list of pairs, fitted and tested against chance
"""
