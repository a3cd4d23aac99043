"""The `boolmodel` command: choose a subcommand, and turn a user's mistake into exit code 2."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

from boolmodel import __version__
from boolmodel.cli.terminal import counter, print_notes
from boolmodel.core.parallel import reporting
from boolmodel.errors import BoolmodelError


def build_parser() -> argparse.ArgumentParser:
    # Not at the top: NumPy must load after `main` has set its threads, and a spawned worker, which
    # imports this module again, needs none of the commands.
    from boolmodel.cli import boolean_model, explaining, learning, maps, regions, studies

    parser = argparse.ArgumentParser(
        prog="boolmodel",
        description="Classify images by texture and see why. "
        "A research tool, not a medical device. Start with `boolmodel demo`.",
    )
    parser.add_argument("--version", action="version", version=f"boolmodel {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in learning, explaining, maps, regions, boolean_model, studies:
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return the exit code."""
    # The matrices here are small, so NumPy's threads gain nothing; they would fight with --jobs.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        from boolmodel.cli.options import check_outputs

        args = build_parser().parse_args(argv)
        check_outputs(args)
        with warnings.catch_warnings(), reporting(counter() if sys.stderr.isatty() else None):
            print_notes()
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would flush once more on leaving.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (BoolmodelError, OSError) as error:
        print(f"boolmodel: error: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("boolmodel: error: out of memory; use fewer or smaller images", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("boolmodel: interrupted", file=sys.stderr)
        return 130
    return 0
