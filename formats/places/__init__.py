"""Where an input is, on a map or on the sky. rasterio and astropy do every projection.

An input's points lie in a plane: an image's pixels, or the plane on which a table's coordinates
were laid out. Its `Grid` says where that plane is, and `place_of` turns that into a `Place`.

    place           `Place` and `System`, which `earth` and `sky` implement
    planes          tables laid out on a plane
    ground          the table that stands in for a missing B
    reprojection    the map between two inputs that their coordinates state
    location        what a match says of A's place: coordinates, offset, WCS
    solving         a WCS fitted to points
    carrying        other files' coordinates, taken through a saved map
    angles, typed   coordinates as people type them
"""
