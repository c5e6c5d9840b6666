"""Plans made by hand, for the tests of keys and of the scheduler."""

from functools import partial

from tritonpipe.backends import parse_target
from tritonpipe.graph.plan import Options, PlannedJob, Route
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.location import Location
from tritonpipe.toolchains.toolchain import Toolchain

TOOLCHAIN = partial(Toolchain, name="triton", version="1", origin="named", python="", folder="")


def planned_job(actions, name="k", env=None, **options):
    kernel = Kernel(name=name, location=Location("k.py", 1))
    target = parse_target("cuda:90")
    return PlannedJob(
        job=Job(
            kernel=kernel, target=target, toolchain="", cell={}, constexprs={}, options=options
        ),
        route=Route(tuple(actions)),
        env=env or {},
        options=Options(options, options),
        stage_options={},
        history_key=name,
    )
