"""`python -m boolmodel`, the same as the `boolmodel` command."""

from boolmodel.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
