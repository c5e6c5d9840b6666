"""Under the guard, code must see what it sees on real files, and leave those as they were."""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from support import guarding

from tritonpipe.sources.writes import Writes
from tritonpipe.store.store import Store

CONTAINER = ("nobody", "unshare", "mount", "landlock")

RANDOM_CALLS = """
    import errno, os, random, shutil
    random.seed(SEED)
    top = os.getcwd()

    def name():
        steps = random.choices(["a", "b", "d", "e", "link", "up"], k=random.choice([1, 1, 2, 2, 3]))
        return random.choice(["", "", top + "/", "d/../"]) + "/".join(steps)

    def put(path, mode):
        with open(path, mode) as file:
            file.write(str(random.random())[:6])

    def described(found):
        return found.st_mode, found.st_size * (found.st_mode >> 12 == 8)

    calls = {
        "read": lambda x, y: open(x).read(),
        "list": lambda x, y: sorted((e.name, e.is_dir(), e.is_symlink()) for e in os.scandir(x)),
        "stat": lambda x, y: described(os.stat(x)),
        "lstat": lambda x, y: described(os.lstat(x)),
        "realpath": lambda x, y: os.path.realpath(x, strict=True).removeprefix(top),
        "put": lambda x, y: put(x, random.choice(["w", "a", "x", "r+"])),
        "mkdir": lambda x, y: os.mkdir(x),
        "rmdir": lambda x, y: os.rmdir(x),
        "rmtree": lambda x, y: shutil.rmtree(x) if random.random() < 0.2 else None,
        "unlink": lambda x, y: os.unlink(x),
        "rename": os.rename,
        "link": lambda x, y: os.link(x, y, follow_symlinks=False),
        "symlink": lambda x, y: os.symlink(y.replace("d/../", ""), x),
        "truncate": lambda x, y: os.truncate(x, 2),
        "chmod": lambda x, y: os.chmod(x, 0o750),
    }
    for _ in range(1500):
        call, x, y = random.choice(list(calls)), name(), name()
        try:
            result = calls[call](x, y)
        except OSError as error:
            result = errno.errorcode.get(error.errno)
        print(call, x.removeprefix(top), y.removeprefix(top), result)
"""
SHELL = r"""
    set -e
    echo more >> a; cat link/a a; sed -i s/real/false/ d/b; cat d/b
    mkdir -p new/deep/er; cd new/deep; /bin/pwd -P | sed 's,.*/files,,'
    cp -a ../../d copy; cd ../..
    printf '#!/bin/sh\necho ran > "$1"' > new/run; chmod +x new/run; new/run b; cat b
    tar cf d.tar d; rm -r d; ls; tar xf d.tar; mv d e; find . | sort; cat e/d/a
    mv e "$TMPDIR/away"; cat "$TMPDIR/away/b"; ln -s "$PWD/a" "$TMPDIR/a"; echo x > "$TMPDIR/a"
    exec 3< locked/a; echo y > /dev/fd/3; echo z > /proc/self/cwd/b; cat a b locked/a
    touch -d 2001-01-01 a; date -r a +%Y; mkfifo pipe; echo through > pipe & cat pipe
    echo done > /dev/null; echo done | cat /dev/stdin
"""
NATIVE = """
    import mmap, multiprocessing.popen_fork, os, socket, sqlite3, threading
    database = sqlite3.connect("d/new.db")
    database.executescript("pragma journal_mode=wal; create table t(x); insert into t values (7)")
    print(sqlite3.connect("d/new.db").execute("select * from t").fetchall())
    with open("a", "r+b") as file:
        mmap.mmap(file.fileno(), 0)[:4] = b"mmap"
    reading = os.open("b", os.O_RDONLY)
    os.fchmod(reading, 0o777), os.utime(reading, (1, 1))
    folder = os.open("d", os.O_RDONLY)
    os.rename("a", "moved", src_dir_fd=folder, dst_dir_fd=folder)
    def write():
        for _ in range(20):
            with open("d/b", "a") as file:
                file.write("x")
    workers = [kind(target=write) for kind in (multiprocessing.Process, threading.Thread)]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
    print(open("a").read(), open("d/b").read(), open("d/moved").read())
    for path in ("locked/new", "read-only"):
        try:
            open(path, "w")
        except PermissionError:
            print("refused")
"""


class Machine:
    """A folder of files, and a scratch folder, that another user can reach and owns."""

    def __init__(self, folder):
        self.files, self.scratch = folder / "files", folder / "scratch"
        self.scratch.mkdir(parents=True)
        for name in ("a", "b", "d/a", "d/b", "d/d/a", "d/e/b", "locked/a", "read-only"):
            (self.files / name).parent.mkdir(parents=True, exist_ok=True)
            (self.files / name).write_text(f"real {name}\n")
        (self.files / "link").symlink_to(self.files / "d")
        (self.files / "d/d/up").symlink_to("../e")
        (self.files / "locked").chmod(0o555)
        (self.files / "read-only").chmod(0o444)
        for path in folder.rglob("*") if os.getuid() == 0 else ():
            os.lchown(path, guarding.NOBODY, guarding.NOBODY)

    def run(self, code, *flags, guarded=True):
        scratch = self.scratch if guarded else ""
        before = guarding.snapshot(self.files)
        done = subprocess.run(
            [sys.executable, "-B", guarding.__file__, scratch, textwrap.dedent(code), *flags],
            cwd=self.files,
            env=os.environ | {"TMPDIR": str(self.scratch)},
            capture_output=True,
            text=True,
        )
        assert not guarded or guarding.snapshot(self.files) == before
        return done


@pytest.fixture
def machines():
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield Machine(folder / "one"), Machine(folder / "two")
    for locked in folder.glob("*/files/locked"):
        locked.chmod(0o755)
    shutil.rmtree(folder)


def same_as_on_real_files(machines, code, *flags):
    real, guarded = machines[0].run(code, *flags, guarded=False), machines[1].run(code, *flags)
    assert (real.returncode, guarded.returncode) == (0, 0), real.stderr + guarded.stderr
    assert guarded.stdout.splitlines() == real.stdout.splitlines()
    return guarded.stdout


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 6))))
def test_random_calls(machines, seed, tmp_path):
    code = RANDOM_CALLS.replace("SEED", str(seed))
    same_as_on_real_files(machines, code, *(CONTAINER if seed % 2 else ()))

    # The changes that are listed must turn the one folder's names into the other's.
    real, kept = (
        {path.relative_to(one.files) for path in one.files.rglob("*")} for one in machines
    )
    changes = Writes.collect(machines[1].scratch, Store(tmp_path)).changes
    for change in changes:
        name = Path(change.path).relative_to(machines[1].files)
        (kept.discard if change.change == "removed" else kept.add)(name)
        if change.copy:
            assert Path(change.copy).read_bytes() == (machines[0].files / name).read_bytes()
    # What is in a folder that was renamed is not listed.
    listed = {Path(one.path) for one in changes}
    assert all(listed & {*(machines[1].files / name).parents} for name in kept ^ real)


def test_programs_in_a_container(machines):
    code = f"import subprocess\nsubprocess.run(['sh', '-c', {SHELL!r}], check=True)"
    assert same_as_on_real_files(machines, code, *CONTAINER).endswith("through\ndone\n")


def test_native_code_threads_and_descriptors(machines):
    assert same_as_on_real_files(machines, NATIVE, *CONTAINER).count("refused") == 2


def test_a_socket_is_not_made_among_the_files(machines):
    code = """
        import socket, os
        socket.socket(socket.AF_UNIX).bind(os.environ["TMPDIR"] + "/socket")
        print("bound")
        socket.socket(socket.AF_UNIX).bind("socket")
    """
    done = machines[0].run(code)
    assert done.stdout == "bound\n" and "PermissionError" in done.stderr


def test_a_crash_keeps_its_signal_and_what_was_written(machines, tmp_path):
    done = machines[0].run("import os\nos.remove('a'); open('a\\udcff', 'w'); os.abort()")
    changes = Writes.collect(machines[0].scratch, Store(tmp_path)).changes
    assert done.returncode == -6
    assert [(Path(one.path).name, one.change) for one in changes] == [
        ("a", "removed"),
        ("a\\xff", "created"),
    ]
