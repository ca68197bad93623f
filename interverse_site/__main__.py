"""Stands in for manage.py in an installed package. Hooks run this file by path, without `site`."""

import os
import sys

if __name__ == "__main__":
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    from interverse_site.entry import main

    main()
