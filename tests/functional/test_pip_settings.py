"""Toolchains are installed from where pip would install them. Every server here is our own."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import write

from tritonpipe.toolchains import pip_settings


@pytest.fixture(autouse=True)
def no_settings(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "SSL_")) or name.upper().endswith(
            ("_PROXY", "_CA_BUNDLE")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("TRITONPIPE_TOOLCHAIN_DIR", str(tmp_path / "toolchains"))
    # As in an environment that uv made.
    monkeypatch.setenv(
        "PYTHONPATH", str(write(tmp_path / "site/pip.py", "raise ImportError").parent)
    )


@pytest.fixture
def server():
    """Has nothing, and notes what it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.extend([self.path] * ("triton" in self.path))
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


def test_the_index_and_the_extra_ones_are_asked(server, cli, tmp_path):
    url, asked = server
    settings = f"[global]\nindex-url = {url}/old\n[install]\nextra-index-url =\n {url}/a\n {url}/b"
    env = {"PIP_CONFIG_FILE": str(write(tmp_path / "pip.conf", settings)), "PIP_INDEX_URL": url}
    assert cli("doctor", "--toolchain", "triton==3.6.0", env=env).status == 2
    assert {"/triton/", "/a/triton/", "/b/triton/"} == set(asked)


def test_the_proxy_is_used(server, cli):
    url, asked = server
    env = {"PIP_INDEX_URL": f"{url}/simple", "PIP_PROXY": url.removeprefix("http://")}
    assert cli("doctor", "--toolchain", "triton==3.6.0", env=env).status == 2
    # Only a proxy is asked for a whole URL.
    assert set(asked) == {f"{url}/simple/triton/"}


def test_certificates_and_which_setting_wins(tmp_path, monkeypatch):
    write(
        tmp_path / "pip.conf",
        "\ufeff[global]\ncert = ca.pem\nindex_url = mirror\ntrusted-host = a\n b",
    )
    monkeypatch.chdir(tmp_path)
    given = {"PIP_CONFIG_FILE": "pip.conf", "SSL_CERT_FILE": "general", "UV_DEFAULT_INDEX": "own"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    env, _ = pip_settings.for_uv()
    assert env["SSL_CERT_FILE"] == str(tmp_path / "ca.pem")
    assert (env["UV_DEFAULT_INDEX"], env["UV_INSECURE_HOST"]) == ("own", "a b")
