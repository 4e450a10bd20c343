"""`python -m fastsc`, the same as the `fastsc` command."""

from fastsc.cli import main

if __name__ == "__main__":
    main()
