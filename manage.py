#!/usr/bin/env python
from shipsight.cli import main

if __name__ == "__main__":
    main()
