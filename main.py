"""Run Tiepoint from a checkout; the same as the `tiepoint` command."""

import sys

from tiepoint.cli import main

if __name__ == "__main__":
    sys.exit(main())
