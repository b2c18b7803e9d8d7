"""Writing a set of exercises: a set to start from, its proof, and the students' copy.

`worked exercises` runs this on an instructor's sets, and the course's own go through the same code.
"""
