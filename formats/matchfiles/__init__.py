"""One module for each row of `formats.exports.FORMATS`, with what they share in `parts`.

Each has `files(match, path)`, which gives the content of every file to write. Those whose pairs
can be imported also have `read`.
"""
