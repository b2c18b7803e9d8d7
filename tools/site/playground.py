"""What the playground's page tells web/src/playground/: the stages, the prompts and the parts."""

from typing import Any

from tools.course import Course
from worked import stories
from worked.checkpoints import load_model
from worked.parts import PARTS
from worked.shipped import shipped_models
from worked_grader.catalogue import load_set

PAGE = "book/playground"
FIRST = "story-chat"
# Each stage's training, its lesson, and what to expect of it.
STAGES = {
    "story-base": (
        "Pre-training",
        "pre-training",
        "Trained only to predict the next token, it continues the text that you give it.",
    ),
    "story-chat": (
        "Fine-tuning",
        "fine-tuning",
        "The base model, after more training on conversations.",
    ),
    "story-dpo": (
        "Preferences",
        "preferences",
        "The chat model, after DPO taught it to prefer stories with a happy ending.",
    ),
    "story-grpo": (
        "Reasoning",
        "reasoning",
        "The model after DPO, and then GRPO with a reward for right answers to word problems.",
    ),
}
BEGINNINGS = {
    "Begin a story": "Once upon a time",
    "Begin with a name": "Priya was a",
    "Ask as its texts do": "Question: What does an owl eat?\nAnswer:",
}


def _stages(course: Course) -> list[dict[str, Any]]:
    pages = {lesson.name: f"{lesson.stem}.html" for lesson in course.lessons}
    stages = []
    for name, (training, lesson, about) in STAGES.items():
        model = load_model(name)
        stage = {"name": name, "training": training, "about": about}
        stage |= {"lesson": pages.get(lesson, "")}
        stage |= {"file": f"worked/data/{shipped_models()[name].name}"}
        stages.append(stage | {"chats": model.chats, "context": model.config.context})
    return stages


def _parts(course: Course) -> list[dict[str, Any]]:
    parts = []
    for name, part in PARTS.items():
        if (lesson := course.find(part.set)) is None:
            continue
        chosen = load_set(part.set)
        exercise = chosen.exercises[name]
        # A known mistake is an edit of the solution, so it cannot run without it.
        mistakes = [] if lesson.withheld else [one.headline for one in exercise.checks.mistakes]
        where = {"name": name, "page": chosen.name, "earlier": list(exercise.earlier)}
        parts.append(part._asdict() | where | {"mistakes": mistakes})
    return parts


def describe(course: Course) -> dict[str, Any]:
    """A `PlaygroundPage`, as web/src/playground/page.ts defines it."""
    parts = _parts(course)
    return {
        "kind": "playground",
        "stages": _stages(course),
        "first": FIRST,
        "suggestions": stories.SUGGESTIONS,
        "beginnings": BEGINNINGS,
        "parts": parts,
        "isWholeModel": len(parts) == len(PARTS),
    }
