"""The command line: a thin layer over the API. Heavy imports wait until a command needs them."""

import io
import sys
from typing import Annotated

import typer

from neurosym.cli import compare, complete, data, deduce, rules, sweep, train, transfer
from neurosym.errors import UserError
from neurosym.settings import VERSION

app = typer.Typer(
    no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
app.command()(compare.compare)
app.command()(compare.report)
app.command()(deduce.deduce)
app.command()(deduce.explain)
app.command()(train.train)
app.command()(train.predict)
app.command()(complete.complete)
app.command()(train.vectors)
app.command()(transfer.transfer)
app.command()(sweep.sweep)
app.add_typer(rules.app, name="rules")
app.add_typer(data.app, name="data")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"neurosym {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """What follows from your rules, and how much of it your model learned."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label need not fit the terminal's encoding
    try:
        app(arguments, prog_name="neurosym")
    except (UserError, OSError) as error:  # such as a full disk
        from neurosym.report.terminal import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
