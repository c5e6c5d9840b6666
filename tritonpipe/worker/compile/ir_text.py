"""IR as people have it, made ready for a toolchain's parser. Every line keeps its number."""

from __future__ import annotations

import re

from tritonpipe.model.printed_locations import STRING, frames_in

# What Triton 3.0 to 3.2 printed, and no toolchain reads.
_OLD_SPELLINGS = (
    (r"(?<![\w/])triton_gpu\.(?!py\b)", "ttg."),
    (r"(?<![\w/])triton_nvidia_gpu\.(?!py\b)", "ttng."),
    (r"!tt\.memdesc\b", "!ttg.memdesc"),
    (r"#ttg\.shared<\{(.*), hasLeadingOffset = false\}>", r"#ttg.swizzled_shared<{\1}>"),
    (r"(tt\.reshape \S+) \{allow_reorder = false\}", r"\1"),
    (r"(tt\.reshape \S+) \{allow_reorder = true\}", r"\1 allow_reorder"),
    (r'(tt\.assert \S+, "[^"\n]*"), "[^"\n]*", "[^"\n]*", \d+', r"\1"),
)
_OLD_PRINT = re.compile(r'(tt\.print "[^"\n]*" \{hex = \w+)\}(.*)')
# Up to 3.8 these were keywords of a load or a store. Since 3.9 they are one attribute.
_POLICY_KEYWORDS = re.compile(
    r"(?= (?:cacheModifier|evictionPolicy) = )"
    r"(?: cacheModifier = (\w+))?(?: evictionPolicy = (\w+))?(?: \{(.*?)\})?(?= : )"
)
_POLICY_ATTRIBUTE = re.compile(
    r" \{([^{}\n]*?)cachePolicy = #tt\.cache_policy<cache_modifier = (\w+), "
    r"eviction_policy = (\w+)>(.*?)\}(?= : )"
)
_LOCATION_OR_STRING = re.compile(rf"{STRING}|^#loc\d* = loc\(| ?\bloc\(")
_BRACKET_OR_STRING = re.compile(rf"{STRING}|[()]")
# An attribute's name follows its `#` at once, and no second word follows that.
_HASH_COMMENT = re.compile(r"(?<!\S)#(\W|$|\w+:? +(?!loc\(|to )[^\W\d])|^\s*#\w+:?$")


def modernized(text: str, triton_version: str) -> str:
    """As that Triton spells it. Locations that name no file go, and the parser gives its own."""
    for old, new in _OLD_SPELLINGS:
        text = re.sub(old, new, text)
    text = _OLD_PRINT.sub(_print_with_signs, text)
    release = tuple(map(int, re.findall(r"\d+", triton_version)[:2]))
    if release >= (3, 9):
        text = _POLICY_KEYWORDS.sub(_policy_as_attribute, text)
    else:
        text = _POLICY_ATTRIBUTE.sub(_policy_as_keywords, text)
    if release < (3, 7):
        text = re.sub(r"\bttg\.barrier all\b", "gpu.barrier", text)
    return text if any(frames_in(text)) else locations_blanked(text)


def locations_blanked(text: str) -> str:
    """Blanks keep everything else in its column."""
    return "\n".join(unlocated(line, filler=" ") for line in text.split("\n"))


def unlocated(line: str, filler: str = "") -> str:
    """`filler` takes the place of each character of the line's locations."""
    position = 0
    while found := _LOCATION_OR_STRING.search(line, position):
        start, position = found.span()
        if not found[0].startswith('"') and (end := _after_closing_bracket(line, position)):
            line, position = line[:start] + filler * (end - start) + line[end:], start
    return line


def _after_closing_bracket(line: str, inside: int) -> int | None:
    depth = 1
    for token in _BRACKET_OR_STRING.finditer(line, inside):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    return None


def _print_with_signs(match: re.Match[str]) -> str:
    """Triton 3.1 printed every integer as unsigned."""
    head, operands = match.groups()
    zeros = ", ".join(["0"] * operands.count("%"))
    signs = f"array<i32: {zeros}>" if zeros else "array<i32>"
    return f"{head}, isSigned = {signs}}}{operands}"


def _policy_as_attribute(match: re.Match[str]) -> str:
    cache, eviction, others = match[1] or "none", match[2] or "evict_normal", match[3]
    policy = f"#tt.cache_policy<cache_modifier = {cache}, eviction_policy = {eviction}>"
    attributes = ", ".join(filter(None, (f"cachePolicy = {policy}", others)))
    return f" {{{attributes}}}"


def _policy_as_keywords(match: re.Match[str]) -> str:
    before, cache, eviction, after = match.groups()
    others = (before + after.removeprefix(", ")).removesuffix(", ")
    return (
        (f" cacheModifier = {cache}" if cache != "none" else "")
        + (f" evictionPolicy = {eviction}" if eviction != "evict_normal" else "")
        + (f" {{{others}}}" if others else "")
    )


def hash_comment(text: str, failed_line: int) -> tuple[int, int] | None:
    """The line and column of a `#` comment at a parse error. MLIR may blame a token beside it."""
    written = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    suspects = [number for number in written if number <= failed_line][-2:]
    following = next((number for number in written if number > failed_line), None)
    if following and written[following].lstrip().startswith("#"):
        suspects.append(following)
    for number in suspects:
        code = re.sub(rf"{STRING}|//.*", lambda match: "_" * len(match[0]), written[number])
        if comment := _HASH_COMMENT.search(code):
            return number, code.index("#", comment.start()) + 1
    return None
