"""The 9x9 model: how it is trained, and what is found in it."""
