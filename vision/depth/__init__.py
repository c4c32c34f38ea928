"""Photographs of a scene with depth, where no one map takes A to B.

route         when to look for depth, and with which features
seeds         the tentative matches that their neighbours bear out
local_maps    pairs that each know the affine map around them
patch_search  where a patch is found near such a pair's guess
propagation   pairs spread from seeds by local affine maps
survey        a few hundred pairs found without any geometry, which then put it to the test
dense         many sub-pixel pairs along the epipolar lines
smoothness    whether an elastic map explains those after all
"""
