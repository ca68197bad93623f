"""What can be asked of a database, this machine's or the team's."""
