"""Every page of the console, with its templates."""
