import sys

from kernatomy.cli.app import script

sys.exit(script())
