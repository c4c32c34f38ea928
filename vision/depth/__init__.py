"""Photographs of a scene with depth, where no one map takes A to B.

route         start here: when to look for depth, and with which features
seeds         the tentative matches that their neighbours bear out
survey        a few hundred pairs found without any geometry, which then put it to the test
findings      what those say about the scene
dense         many sub-pixel pairs along the epipolar lines

The survey and the dense pairs both come from `propagation`, which finds `neighbours`, predicts by
their `local_maps` and measures by `patch_search`. What passes for depth is ruled out by
`lookalikes`, `blur`, `sliding` and `smoothness`.
"""
