import json
import sys
from io import BufferedReader
from typing import Any, cast

from django.core.management.base import CommandParser

from canaries.judge.cases import RULES, answer, read_cases
from signals.base.command import InterverseCommand


class Command(InterverseCommand):
    help = "Run the canaries' judge over cases on standard input, one JSON object per line, and answer each in turn."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--rule", choices=RULES, default="statistical", help="default: statistical")

    def handle(self, *args: Any, **options: Any) -> None:
        for case in read_cases(cast(BufferedReader, sys.stdin.buffer)):
            self.stdout.write(json.dumps(answer(case, options["rule"])))
            self.stdout.flush()
