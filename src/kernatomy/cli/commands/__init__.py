"""One module a command. Each has a function `command`, and imports the library inside it."""
