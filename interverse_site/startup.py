"""What happens before a Django command runs."""

import os
import sys


def run_command(arguments: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "interverse_site.settings"
    from django.core.management import execute_from_command_line

    execute_from_command_line([sys.argv[0], *arguments])
