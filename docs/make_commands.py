"""Write commands.md from each command's help. Run it after changing an option."""

import contextlib
import io
import pkgutil
from pathlib import Path

from kernatomy.cli import commands
from kernatomy.cli.app import main

page = """# Commands

This is each command's `--help`; `python docs/make_commands.py` writes it. Bad input ends with one line and exit
code 2, and leaves earlier results as they were.
"""
for module in pkgutil.iter_modules(commands.__path__):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        main([module.name, "--help"])
    page += f"\n## {module.name}\n\n```text\n{text.getvalue()}```\n"
Path(__file__).with_name("commands.md").write_text(page, encoding="utf-8")
