"""An instructor's own edition of the course: its file, and the folder that it is built from."""
