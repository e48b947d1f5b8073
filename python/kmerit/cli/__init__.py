"""The command line. Each command is a thin call to the function with the same option names."""

import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from kmerit import InputError, __version__
from kmerit._lazy import check_cpu

__all__ = ["main"]

_COMMANDS = (
    *("scan", "motifs", "train", "predict", "evaluate"),
    *("index", "query", "export", "merge", "demo"),
)

_INTERRUPTED, _TERMINATED = 130, 143


class _Commands(click.Group):
    """Loads a command when it is asked for, and turns failures into messages and statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"kmerit.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
        # A job scheduler's signal then removes temporary files, as Ctrl-C does.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
        try:
            check_cpu()
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Set --memory, or ask for less.") from error
        except BrokenPipeError:
            # The reader, such as `head`, has what it wants. Nothing more may be flushed to it.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except OSError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="kmerit")
def main() -> None:
    """Find the DNA features that tell two classes of samples apart, and classify with them.

    Try `kmerit demo`, then `kmerit scan --help`.
    """
