"""The commands: flags, printing and exit codes. Heavy imports happen inside the command that needs them."""
