"""`python -m srex` is the `srex` command."""

from _srex_launcher import main

if __name__ == "__main__":
    main()
