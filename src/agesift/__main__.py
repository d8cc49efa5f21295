import sys

from agesift.cli import main

sys.exit(main())
