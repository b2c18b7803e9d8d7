"""Reads the quizzes of quizzes/, checks them, and writes them for the page and for platforms."""
