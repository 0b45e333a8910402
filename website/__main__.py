"""Build the site. `make docs` runs this as `python -m website`."""

import sys

from website.build import build
from website.pages import ROOT, ManualError

try:
    print(f"The site is at {build(ROOT, ROOT / 'site')}")
except ManualError as error:
    sys.exit(str(error))
