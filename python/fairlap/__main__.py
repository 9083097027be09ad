"""`python -m fairlap` is the command line, also where it is not on the path."""

import os
import sys

from ._binary import binary

os.execvp(binary(), ["fairlap", *sys.argv[1:]])
