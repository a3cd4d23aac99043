"""`measure` is declared in boolean_model.py; this module goes once main.py drops it."""

from boolmodel.cli.terminal import Commands


def add_commands(commands: Commands) -> None:
    """Add nothing."""
