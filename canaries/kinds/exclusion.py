"""The agent does not run. On the fast path."""

from canaries.kinds.kind import Kind


class Exclusion(Kind):
    name = "exclude"
    command = "apply"
    noun = "exclusion"

    badge = "Excluded"
    order = "Exclude {agent} from reviews"
    done = "Excluded {agent}"
    state = "{agent} is excluded"
    undo_order = "Let {agent} review again"
    undone = "{agent} may run again"
    kept = "{agent} stays excluded"
