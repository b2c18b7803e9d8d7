"""Checking a set without its solutions, from what they gave on one draw of the inputs.

An edition's site has such a set in place of each whose solutions it withholds. It is written by
tools/edition/withholding.py, and is only ever read by the release that wrote it.
"""
