"""Runs the client once, cut off from the network, and prints the result as JSON. Started by client.py.

It is a program of its own because `drive.isolate()` replaces the process that calls it.
"""

import json
import subprocess
import sys


def converse(drive, client, project, home, script, prompt, args, env):
    return vars(drive.run(client, project, home, script, prompt, args, env))


def manage(drive, client, project, home, args, env):
    with drive.Mock({}) as mock:
        done = subprocess.run(
            [client, *args],
            cwd=project,
            env=drive.client_env(home, mock.url, env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
    return {"returncode": done.returncode, "stdout": done.stdout, "stderr": done.stderr, "requests": mock.requests}


if __name__ == "__main__":
    sys.path[0] = sys.argv[1]
    import drive

    drive.isolate()
    job = json.load(sys.stdin)
    json.dump((converse if "prompt" in job else manage)(drive, **job), sys.stdout)
