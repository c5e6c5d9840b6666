import pytest

from tritonpipe.fixes.edits.source import Source
from tritonpipe.fixes.rewrites.migration import port

HEAD = "import torch\nimport torch_npu\nimport triton\n"
LOOKUP = "DEVICE = triton.runtime.driver.active.get_active_torch_device()\n"


def ported(text):
    source = Source("script.py", text)
    once = source.edited(port(source).edits)
    assert port(once).edits == []
    return once.text, [left.location.line for left in port(once).unported]


@pytest.mark.parametrize(
    "code",
    [
        "x = torch.empty(4, device='cuda')",
        'x = y.to("cuda:1").cuda()',
        "d = torch.device(f'cuda:{rank}')",
        "d = torch.device('cuda:%d' % rank)",
        "x.to('cuda:{}'.format(rank))",
        "dev = 'cuda' if torch.cuda.is_available() else 'cpu'",
        "where = 'cuda'\ntorch.ones(1, device=where)",
        "assert x.is_cuda and x.device.type == 'cuda'",
        "torch.cuda.synchronize()",
        "with torch.cuda.device(0), torch.autocast('cuda'): pass",
        "def run(n, device='cuda'): pass",
        "def run(n, device): pass\nrun(1, 'cuda')",
        "def get_device():\n    return 'cuda'",
        "parser.add_argument('--device', default='cuda')",
        "@pytest.mark.parametrize('device', ['cuda'])\ndef test(device): pass",
        "settings = {'名字': 1, 'device': 'cuda'}",
    ],
)
def test_devices_and_calls_are_ported(code):
    assert ported(HEAD + code) == (HEAD + code.replace("cuda", "npu"), [])


def test_comments_and_other_strings_are_left_alone():
    text = HEAD + '"""Uses cuda."""\nprint("on cuda:0", barracuda)  # x.cuda(), device="cuda"\n'
    assert ported(text) == (text, [])


@pytest.mark.parametrize(
    "code",
    [
        "print('cuda')",
        "target.backend == 'cuda'",
        "torch.cuda.get_device_capability()",
        "torch.cuda.CUDAGraph()",
        "torch.backends.cudnn.benchmark = True",
        "from torch.cuda import nvtx",
        "init_process_group('nccl')",
        "os.environ['CUDA_VISIBLE_DEVICES'] = '0'",
        "torch.set_default_tensor_type('torch.cuda.FloatTensor')",
    ],
)
def test_what_cannot_be_ported_is_listed(code):
    assert ported(HEAD + code) == (HEAD + code, [4])


def test_torch_npu_follows_torch():
    after, _ = ported("import os\r\nimport torch as t\r\nt.cuda.synchronize()")
    assert (
        after
        == "import os\r\nimport torch as t\r\nimport torch_npu  # noqa: F401\r\nt.npu.synchronize()"
    )


@pytest.mark.parametrize(
    ("code", "after"),
    [
        ("assert x.device == DEVICE and y.device == DEVICE\nf(x)\n", "f(x)\n"),
        ("assert x.device == DEVICE and x.ndim == 1, 'no'\n", "assert x.ndim == 1, 'no'\n"),
        (
            "assert f(x.to(DEVICE)) == 3\n",
            'DEVICE = torch.device("npu")\nassert f(x.to(DEVICE)) == 3\n',
        ),
        ("def check(x):\n    assert x.device == DEVICE\n", "def check(x):\n    pass\n"),
        (
            "assert x.device == DEVICE\ntorch.ones(1, device=DEVICE)\n",
            'DEVICE = torch.device("npu")\ntorch.ones(1, device=DEVICE)\n',
        ),
    ],
)
def test_device_lookup_goes_with_its_asserts(code, after):
    assert ported(HEAD + LOOKUP + code) == (HEAD + after, [])
