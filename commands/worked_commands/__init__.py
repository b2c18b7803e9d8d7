"""The `worked` command. Each subcommand is a thin layer over the library."""

import sys

import typer

from worked.errors import InputError
from worked_commands import exercises, sudoku
from worked_commands.chat import chat
from worked_commands.encoder import encoder
from worked_commands.evaluate import evaluate
from worked_commands.export import export
from worked_commands.finetune import finetune
from worked_commands.generate import generate
from worked_commands.grade import grade, gradescope
from worked_commands.quantise import quantise
from worked_commands.streams import prepare_streams
from worked_commands.term import term
from worked_commands.train import train

app = typer.Typer(
    help="Commands from The Worked Transformer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(encoder)
app.command()(generate)
app.command()(chat)
app.command()(train)
app.command()(export)
app.command()(finetune)
app.command()(quantise)
app.command("eval")(evaluate)
app.add_typer(sudoku.app, name="sudoku")
app.command()(grade)
app.command()(gradescope)
app.command()(term)
app.add_typer(exercises.app, name="exercises")


def main() -> None:
    """Run a command. Whatever the user can put right is one line on standard error, and exit 1."""
    prepare_streams()
    try:
        app(prog_name="worked")
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}")
    except MemoryError:
        sys.exit("error: there is not enough memory for this")
