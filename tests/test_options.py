"""Options are declared once, and the functions and flags follow the declarations."""

import inspect

import click
import pytest

import kmerit
from kmerit._options import commands, declared, flags
from kmerit.cli import main
from kmerit.models import Model

COMMANDS = {
    "scan": (commands.SCAN, kmerit.scan),
    "motifs": (commands.MOTIFS, kmerit.find_motifs),
    "train": (commands.TRAIN, kmerit.train),
    "evaluate": (commands.EVALUATE, kmerit.evaluate),
    "predict": (commands.PREDICT, Model.predict),
    "index": (commands.INDEX, kmerit.Index.build),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_signature_docstring_and_flags_follow_the_declarations(name):
    takes, function = COMMANDS[name]
    parameters = inspect.signature(function).parameters
    shown = {
        p.name: p.help
        for p in main.get_command(click.Context(main), name).params[1:]
        if hasattr(p, "help")
    }
    for option, default in takes.defaults.items():
        assert parameters[option].default == default
        assert declared(option).help in " ".join(function.__doc__.split())
        assert declared(option).help in shown[option] if flags(option) else option not in shown


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="tpo"):
        kmerit.scan(["ACGT"], ["GGGG"], tpo=3)


@pytest.mark.parametrize("function", [kmerit.scan, kmerit.train, kmerit.evaluate])
def test_one_check_serves_every_command(function):
    with pytest.raises(kmerit.InputError, match="sought must be above 0, got -1"):
        function("absent.fa", sought=-1)
