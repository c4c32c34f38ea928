"""Elastic maps: a flat map with a smooth field on top, whose stiffness the pairs decide.

basis        sine waves on a box, in which the field is written
transform    the map, and its inverse
regression   the Gaussian process that fits the field, and gives its standard error
fitting      from pairs to a map that does not fold; and whether it beats the flat one
growth       pairs two point sets all over a deformation
error        the error that a map will really meet, where its pairs show a deformation
"""
