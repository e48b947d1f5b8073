"""The command line. Each command is a thin call to the function with the same option names."""

import atexit
import gc
import os
import signal
import sys
import warnings
from functools import cache
from importlib import import_module
from typing import Any, NoReturn

import click

from kmerit import InputError, __version__
from kmerit._lazy import check_cpu
from kmerit.cli._options import refuse_repeats

__all__ = ["main"]

_COMMANDS = (
    *("scan", "loci", "motifs", "sites", "train", "predict", "evaluate"),
    *("index", "query", "export", "merge", "demo"),
)

_INTERRUPTED = 130
# What a closed terminal and the job schedulers send.
_ENDINGS = (signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU, signal.SIGUSR1, signal.SIGUSR2)


class _Ended(SystemExit):
    code: int


def _end(number: int, _frame: object) -> None:
    """Leave as Ctrl-C does, removing temporary files. A second signal must not stop that."""
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: None)
    raise _Ended(128 + number)


def _leave(status: int) -> NoReturn:
    """Exit after a signal, without the wait for a call of LAPACK that can take minutes."""
    from kmerit.resources.blas import is_busy

    if is_busy():
        atexit._run_exitfuncs()  # These remove the spill.
        os._exit(status)
    sys.exit(status)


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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            refuse_repeats(command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        # A column can be read more than once, and then warns from several places.
        tell_once = cache(lambda text: click.echo(f"Warning: {text}", err=True))
        warnings.showwarning = lambda message, *_, **__: tell_once(str(message))
        atexit.register(gc.freeze)  # Collecting garbage on the way out takes a tenth of a second.
        for ending in _ENDINGS:
            if signal.getsignal(ending) == signal.SIG_DFL:  # nohup ignores SIGHUP.
                signal.signal(ending, _end)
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
            _leave(_INTERRUPTED)
        except _Ended as ended:
            _leave(ended.code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="kmerit")
def main() -> None:
    """Find the DNA behind a phenotype, and predict the phenotype from it.

    Try `kmerit demo`, then `kmerit loci --help`.
    """
