"""One module a command. Its function `command` passes the options to one function of `workflows`."""
