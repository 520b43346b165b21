import sys

from kernatomy.cli.app import main

sys.exit(main())
