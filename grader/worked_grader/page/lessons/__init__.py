"""A lesson's cells in the page, which runs what it can of them. `lesson.Lesson` leads."""
