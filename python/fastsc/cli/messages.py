"""Text for a terminal."""

import re

import click

_OPTION = re.compile(r"`([a-z_]+)(?:=([^`]+))?`")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_FLAGS = {"kind": "as"}


def spelled(text: str) -> str:
    """Write each `name=value` as --name value, and disarm the control codes of users' text."""

    def flag(match: re.Match[str]) -> str:
        name = _FLAGS.get(match[1], match[1]).replace("_", "-")
        return f"--{name} {match[2]}" if match[2] else f"--{name}"

    return _CONTROL.sub(" ", _OPTION.sub(flag, text))


def one_line(problem: object) -> str:
    """Return the message of an error or a warning, in one line."""
    if isinstance(problem, OSError) and problem.filename:
        problem = f"{problem.filename}: {problem.strerror}."
    return " ".join(str(problem).split()) or type(problem).__name__


def tell(text: str) -> None:
    """Print progress or a problem, on stderr."""
    click.echo(spelled(text), err=True)


def show(text: str) -> None:
    """Print a result, on stdout."""
    click.echo(_CONTROL.sub(" ", text))
