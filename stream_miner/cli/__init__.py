"""The command line. A module is a command, and imports what is slow only when it runs."""
