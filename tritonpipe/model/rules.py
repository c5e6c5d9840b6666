"""The rules that tritonpipe itself reports, rather than a pass.

Their manual pages are in `report/own_rules.py`.
"""

ASSUMED_CONFIG = "assumed-config"
BUDGET_EXCEEDED = "budget-exceeded"
COMPILER_WARNING = "compiler-warning"
COMPILE_ERROR = "compile-error"
DIVERTED_WRITES = "diverted-writes"
MISSPELT_KEYWORD = "misspelt-keyword"
NOT_CHECKED = "not-checked"
NOT_EMULATED = "not-emulated"
NO_LAUNCHES = "no-launches"
RECOMPILATION = "recompilation"
REFUSED_LAUNCH = "refused-launch"
REMAPPED_LIBDEVICE = "remapped-libdevice"
SCRIPT_STOPPED = "script-stopped"
STOOD_IN = "stood-in"
TEST_FAILED = "test-failed"
WRONG_RESULT = "wrong-result"

OWN_RULES = (
    ASSUMED_CONFIG,
    BUDGET_EXCEEDED,
    COMPILER_WARNING,
    COMPILE_ERROR,
    DIVERTED_WRITES,
    MISSPELT_KEYWORD,
    NOT_CHECKED,
    NOT_EMULATED,
    NO_LAUNCHES,
    RECOMPILATION,
    REFUSED_LAUNCH,
    REMAPPED_LIBDEVICE,
    SCRIPT_STOPPED,
    STOOD_IN,
    TEST_FAILED,
    WRONG_RESULT,
)
