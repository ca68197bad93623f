"""What a bare `interverse` prints: our commands by purpose. It loads none of them, so it is quick."""

COMMANDS = {
    "Get started": {
        "install": "wire Claude Code, import past sessions and give a first report",
        "demo": "show the console on simulated data",
        "serve": "run the console on your own data",
        "uninstall": "take the wiring out again",
    },
    "See how reviewers do": {
        "report": "one page: what reviews cost and got fixed, and what to change",
        "quality": "each reviewer's score, cost and advice",
        "runs": "list runs, with their job, model and cost",
        "findings": "list findings, and what became of them",
        "status": "canaries, proposals and the next step",
    },
    "Act on it": {
        "override": "exclude a reviewer, change its model, guide it, or revert",
        "correct": "mark a finding as wrong, useful, fixed or not fixed",
    },
    "Bring data in": {
        "import_transcripts": "read Claude Code's past sessions, or a CI job's",
        "read": "have a model read the reviews, for their findings and fates",
        "import_pull_requests": "read what bots said on pull requests",
        "import_interspect": "read the bash plugin's database",
        "record_verdicts": "read a folder of review reports",
    },
    "Keep it running": {
        "doctor": "check the setup, and say how to mend it",
        "evaluate_canaries": "for cron: evaluate canaries and send notifications",
        "token": "create, list and revoke a team's tokens",
        "backup": "copy the database to a file",
        "restore": "bring a backup back",
        "prune": "delete old sessions",
        "forget": "delete a project and keep it out, or let it in again",
        "rebuild": "work out every derived figure again",
        "migrate": "upgrade the database now, as the next command would",
    },
    "For hooks, plugins and scripts": {
        "hook": "answer one event from Claude Code",
        "statusline": "print the status line",
        "record_sample": "store the events that hooks have left",
        "signal": "publish and read interband signals",
        "companions": "list and check companion plugins",
        "judge": "run the judge over cases on standard input",
    },
}


def overview() -> str:
    lines = ["Interverse keeps AI code review honest.", "", "usage: interverse COMMAND [OPTIONS]"]
    for purpose, commands in COMMANDS.items():
        lines += ["", f"{purpose}:"]
        lines += [f"  {name:22}{summary}" for name, summary in commands.items()]
    lines += ["", "`interverse COMMAND --help` gives a command's options. `interverse help --all` adds Django's own."]
    return "\n".join(lines)
