"""Grading a class. Needs the `grade` extra, and nothing that a student runs imports it.

A submission's kernel only calls the student's functions and reports what they returned. The marks
are worked out in this process, where nothing that the notebook does can reach them.
"""
