import sys

from rlbench.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
