"""What proposes seeds among points in space. All that follows a seed is shared with the plane.

groups      LevSort on six points at a time, and the distances within groups of four
seeds       thousands of 3×3 maps at once
proposers   those groups, sought in the sets as given and whitened
sheets      sets so thin that they are matched face on
chance      the null model, which allows for sheets and strings, and for any `grain`
layouts     generated scenes
"""
