import sys

from pastweb.surfaces.cli import main

if __name__ == "__main__":
    sys.exit(main())
