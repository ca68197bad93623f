#!/usr/bin/env python3
from interverse_site.entry import main

if __name__ == "__main__":
    main()
