"""The `fastsc` command. Only click loads before a command runs, so that --help answers at once."""

import gc
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from fastsc.cli.commands import fastsc
from fastsc.cli.messages import one_line, tell

_INTERRUPTED = 130
# Imports take most of a short run, and by default the collector scans their objects many times.
_OBJECTS_PER_COLLECTION = 200_000


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command. Each warning and error is one line on stderr."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: tell(f"Warning: {one_line(message)}")
            status = fastsc.main(arguments, "fastsc", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        tell(f"Error: {one_line(error.format_message())}")
        status = error.exit_code
    except click.Abort:
        tell("Interrupted.")
        status = _INTERRUPTED
    except (ImportError, MemoryError, OSError, ValueError) as error:
        tell(f"Error: {one_line(error)}")
        status = 1
    except Exception as error:
        tell(f"Error: {type(error).__name__}: {one_line(error)}")
        status = 1
    gc.freeze()  # Nor need it scan them at exit.
    sys.exit(status or 0)
