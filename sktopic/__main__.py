"""``python -m sktopic`` is the ``sktopic`` command."""

import sys

from sktopic.cli import main

if __name__ == "__main__":
    sys.exit(main())
