#!/bin/sh
# Finds the Interverse package and runs it with these arguments. As a hook it always exits 0.
# Finding it uses shell builtins only, since this runs after every tool call.

MISSING="Interverse's plugin cannot find the interverse package, so nothing is being recorded. Run 'pipx install .' in a clone of Interverse, so that the interverse command is on PATH."

find_in_clone() {
    python="${0%/*}/../../../.venv/bin/python" main="${0%/*}/../../../manage.py"
    [ -x "$python" ] && [ -f "$main" ]
}

find_on_path() {
    folders="$PATH:"
    while [ -n "$folders" ]; do
        script="${folders%%:*}/interverse" folders="${folders#*:}"
        # A relative entry would run a file from whatever project is open.
        case $script in /*) [ -f "$script" ] && [ -x "$script" ] && return 0 ;; esac
    done
    return 1
}

# The console script would load Python's `site` on every hook.
find_behind_script() {
    IFS= read -r python <"$script"
    python=${python#\#!}
    python=${python% -E}
    for main in "${python%/bin/python*}"/lib/python3*/site-packages/interverse_site/__main__.py; do
        [ -x "$python" ] && [ -f "$main" ] && return 0
    done
    return 1
}

is_new_session() {
    grep -E '"hook_event_name": *"SessionStart"' | grep -Eqv '"source": *"compact"'
}

is_wired_by_install() {
    grep -qs ' -E -S .* hook || true"' "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json" \
        "${CLAUDE_PROJECT_DIR:-.}/.claude/settings.local.json"
}

if [ "$1" != hook ]; then
    find_in_clone && exec "$python" "$main" "$@"
    find_on_path && exec "$script" "$@"
    echo "$MISSING" >&2
    exit 1
fi

if find_in_clone || { find_on_path && find_behind_script; }; then
    "$python" -E -S "$main" "$@"
elif find_on_path; then
    "$script" "$@"
elif is_new_session && ! is_wired_by_install; then
    printf '{"systemMessage": "%s"}\n' "$MISSING"
fi
exit 0
