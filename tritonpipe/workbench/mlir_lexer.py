"""Pygments has no lexer for MLIR."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer
from pygments.token import Comment, Keyword, Name, Number, String, Text


class MlirLexer(RegexLexer):
    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"//.*", Comment),
            (r'"(?:[^"\\]|\\.)*"', String),
            (r"[%^][\w$.#-]+", Name.Variable),
            (r"@[\w$.]+", Name.Function),
            (r"#[\w$.]+", Name.Attribute),
            (r"![\w$.]+|(?:[su]?i|b?f)\d+\w*|(?:tensor|memref|vector|index)\b", Keyword.Type),
            (r"[a-z_]\w*(?:\.\w+)+", Keyword),
            (r"-?\d+(?:\.\d+(?:e[-+]\d+)?)?x?", Number),
            (r"\w+|\s+|.", Text),
        ]
    }
