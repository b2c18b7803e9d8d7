"""A lesson's deck of slides, made from slides/NAME.md and the lesson's own cells.

docs/contributing/slides.md says how to write one.
"""
