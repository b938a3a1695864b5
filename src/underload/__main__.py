import sys

from underload.cli import main

sys.exit(main())
