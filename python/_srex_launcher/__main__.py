"""How `srex.train` starts the command."""

from _srex_launcher import main

if __name__ == "__main__":
    main()
