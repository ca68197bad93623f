"""`make bench`, or `make bench ARGS=NAME` for some. Exits 1 if a target is missed."""

import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).parent
KEPT = ("PATH", "TMPDIR", "INTERVERSE_TEST_DATABASE_URL", "INTERVERSE_BENCH_")


def is_met(name):
    """In a process of its own, under a throwaway HOME and a cleared environment."""
    print(f"\n== {name}", flush=True)
    program = f"from tests.benchmarks.{name} import main; raise SystemExit(not main())"
    with tempfile.TemporaryDirectory() as home:
        env = {key: value for key, value in os.environ.items() if key.startswith(KEPT)}
        env |= {"HOME": home, "LANG": "C.UTF-8"}
        return subprocess.run([sys.executable, "-u", "-c", program], cwd=FOLDER.parents[1], env=env).returncode == 0


if __name__ == "__main__":
    known = [module.name for module in pkgutil.iter_modules([str(FOLDER)]) if not module.name.startswith("_")]
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"There is no benchmark {unknown.pop()}. There are: {', '.join(known)}")
    missed = [name for name in sys.argv[1:] or known if not is_met(name)]
    print(f"\nTargets missed in: {', '.join(missed)}" if missed else "\nEvery target is met.")
    sys.exit(bool(missed))
