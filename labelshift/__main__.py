"""`python -m labelshift`, the same as the `labelshift` command."""

from labelshift.cli import main

if __name__ == "__main__":
    main()
