"""What a kernel's accesses do at one launch, for a grid of any size. The names here are public.

`values` and `accesses` turn ttir into `forms` over program ids, loop trips and lanes. `search`
finds a point that meets conditions on them, or proves that there is none. `replay` has the emulator
confirm that point. `checks` has the rules that `tritonpipe test` or one another need too.
"""

from tritonpipe.analysis.launches.accesses import Access
from tritonpipe.analysis.launches.analysis import LaunchAnalysis, analyses, check_accesses
from tritonpipe.analysis.launches.checks.bounds import out_of_bounds
from tritonpipe.analysis.launches.checks.overflow import offset_overflow
from tritonpipe.analysis.launches.checks.races import write_race
from tritonpipe.analysis.launches.checks.strides import ignored_strides
from tritonpipe.analysis.launches.forms import Form, between
from tritonpipe.analysis.launches.search import Point, Undecided, find, highest
from tritonpipe.analysis.launches.symbols import Number
from tritonpipe.analysis.launches.witness import Witness

__all__ = [
    "Access",
    "Form",
    "LaunchAnalysis",
    "Number",
    "Point",
    "Undecided",
    "Witness",
    "analyses",
    "between",
    "check_accesses",
    "find",
    "highest",
    "ignored_strides",
    "offset_overflow",
    "out_of_bounds",
    "write_race",
]
