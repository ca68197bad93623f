import json
import sys
from io import BufferedReader
from typing import cast

from canaries.judge.cases import RULES, answer, read_cases
from interverse_site.cli.command import SiteCommand, option


class Command(SiteCommand):
    help = "Run the canaries' judge over cases on standard input, one JSON object per line, and answer each in turn."
    arguments = [option("--rule", choices=RULES, default="statistical", help="default: statistical")]

    def run(self) -> None:
        for case in read_cases(cast(BufferedReader, sys.stdin.buffer)):
            self.stdout.write(json.dumps(answer(case, self.options.rule)))
            self.stdout.flush()
