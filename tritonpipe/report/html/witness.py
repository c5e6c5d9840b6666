"""The one element that shows a fault, from a finding's `data`."""

from tritonpipe.model.finding import Finding
from tritonpipe.model.rules import WRONG_RESULT

_OF_AN_ACCESS = {
    "program": "program",
    "other_program": "other program",
    "lane": "lane",
    "argument": "tensor",
    "offset": "offset",
    "extent": "elements",
}
_OF_A_RESULT = {
    "argument": "tensor",
    "index": "index",
    "expected": "expected",
    "got": "got",
    "count": "wrong",
    "total": "out of",
}


def witness_facts(finding: Finding) -> list[tuple[str, str]]:
    """Names and values. They are text, since JavaScript would round a 64-bit integer."""
    data = finding.data
    if finding.rule == WRONG_RESULT:
        names = _OF_A_RESULT
    elif {"program", "lane", "offset"} <= data.keys():
        names = _OF_AN_ACCESS
    else:
        return []
    return [
        (name, _text(data[key])) for key, name in names.items() if data.get(key) not in (None, [])
    ]


def _text(value: object) -> str:
    if isinstance(value, list):
        return str(value[0]) if len(value) == 1 else str(tuple(value))
    if isinstance(value, float):
        return f"{value:.9g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
