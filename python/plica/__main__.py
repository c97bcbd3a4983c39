"""The plica command, which is a native program inside this package."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).with_name("plica"), ["plica", *sys.argv[1:]])


if __name__ == "__main__":
    main()
