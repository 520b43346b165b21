"""One module a file format. Every coordinate quirk ends here."""
