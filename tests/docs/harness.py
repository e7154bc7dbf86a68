"""Reading the manual."""

import re

from tests.support import ROOT


def read(page):
    return (ROOT / page).read_text("utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)
