"""pip's settings, in the words of uv, which does not read them. pip need not be installed."""

import configparser
import os
import sys
from pathlib import Path

import platformdirs

from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location

_TRUE = ("1", "y", "yes", "t", "true", "on")


def for_uv() -> tuple[dict[str, str], list[str]]:
    """The environment for uv, and flags for `uv pip install`. uv's own variables come first."""
    pip, own = _settings(), os.environ
    extras = " ".join(map(_absolute, pip.get("extra-index-url", "").split()))
    defaults = {
        "UV_DEFAULT_INDEX": own.get("UV_INDEX_URL") or _absolute(pip.get("index-url", "")),
        "UV_EXTRA_INDEX_URL": extras,
        # pip looks in every index. uv would stop at the first that has the name.
        "UV_INDEX_STRATEGY": extras and "unsafe-best-match",
        "UV_FIND_LINKS": ",".join(map(_absolute, pip.get("find-links", "").split())),
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
    }
    certificates = pip.get("cert") or own.get("REQUESTS_CA_BUNDLE") or own.get("CURL_CA_BUNDLE", "")
    proxy = pip.get("proxy", "")
    # As in pip, these replace the variables that all programs share.
    overrides = {
        "SSL_CERT_DIR" if os.path.isdir(certificates) else "SSL_CERT_FILE": _absolute(certificates),
        "SSL_CLIENT_CERT": _absolute(pip.get("client-cert", "")),
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy),
    }
    flags = ["--no-index"] if pip.get("no-index", "").lower() in _TRUE else []
    return _given(defaults) | own | _given(overrides), flags


def _settings() -> dict[str, str]:
    """Those of `pip install`."""
    parser = configparser.RawConfigParser(strict=False)
    for path in _files():
        try:
            parser.read(path, "utf-8-sig")
        except (configparser.Error, UnicodeDecodeError) as error:
            place = Location(str(path), getattr(error, "lineno", 0))
            raise InputError("cannot read these settings of pip", place) from None
    sections = filter(parser.has_section, ("global", "install"))
    pairs = [pair for section in sections for pair in parser.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-").lstrip("-"): value for name, value in pairs if value}


def _files() -> list[Path]:
    """In pip's order: a later one overrides an earlier."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    system = [*platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep), "/etc"]
    user = [] if os.path.exists(named) else ["~/.pip", platformdirs.user_config_dir("pip")]
    folders = map(os.path.expanduser, (*system, *user, sys.prefix))
    return [*(Path(folder, "pip.conf") for folder in folders), *([Path(named)] if named else [])]


def _absolute(place: str) -> str:
    """uv runs in another folder."""
    is_path = place and "://" not in place and not place.startswith("file:")
    return os.path.abspath(os.path.expanduser(place)) if is_path else place


def _given(variables: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value}
