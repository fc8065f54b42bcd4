import json
import re
import shlex
from dataclasses import dataclass, replace

import pytest

from envcheck.analysis.visible import select
from envcheck.api.judging import rule_variables
from envcheck.facts import Binary, Event, Facts, Gpu, Host, Library, Log, Package, Python, Quote, Run
from envcheck.facts.cluster import AllReduce, Cluster, Launch, Node, Offer
from envcheck.facts.codec import to_json
from envcheck.knowledge import load
from envcheck.probes.machine.host import VARIABLES
from envcheck.reports.redact import redact
from envcheck.rules import judge
from tests.simulator import uuid

from .machines import log_of, machine


def dumped(facts):
    return json.dumps(to_json(facts), ensure_ascii=False)


def in_output(text, **host):
    facts = redact(Facts("live", host=Host(**host), runs=(Run("paddle", output=text),)))
    assert redact(facts) == facts
    return facts.runs[0].output


def as_path(path, **host):
    return redact(Facts("live", host=Host(**host), python=Python(prefix=path))).python.prefix


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ('File "/home/marta/falcon/train.py", line 3', 'File "/home/user-1/dir-1/train.py", line 3'),
        (r"'C:\\Users\\marta\\falcon'", r"'C:\\Users\\user-1\\dir-1'"),
        (r"\\filer9\team\lib", r"\\dir-1\dir-2\lib"),
        ("找不到 /opt/机密，退出", "找不到 /opt/dir-1，退出"),
        ("falcon/ledger.py:12", "dir-1/word-1.py:12"),
        ("/data/torch_label_review/x", "/data/dir-1/x"),
        ("/data/patient/records/x", "/data/dir-1/dir-2/x"),
        ("lib/python3.9/site-packages/acme_risk/net.py", "lib/python3.9/site-packages/dir-1/net.py"),
        ("site-packages/torch/okafor_patch.py", "site-packages/torch/word-1.py"),
        ("/data/quillfeather.so/libnorthwind.so.3", "/data/word-1.so/word-2.so.3"),
        ("/data/13800138000/lib", "/data/dir-1/lib"),
        ("no route to db7.acme.internal.", "no route to word-1."),
        ("cuda failed on 10.2.1.4 and 192.168.1.20.", "cuda failed on ip-1 and ip-2."),
        ("reset by 172.16.9.201.29500", "reset by word-1"),
        ("MASTER_ADDR=8.9.7.29", "MASTER_ADDR=ip-1"),
        ("tcp://11.2.3.4:23456", "tcp://host-1:23456"),
        ("on fe80::a2b3:ccff:fe01:2 [2001:db8::7]:80", "on ip-1 [ip-2]:80"),
        ("ether 3c:ec:ef:12:ab:90, 3C-EC-EF-12-AB-91 enx3cecef12ab92", "ether mac-1, mac-2 mac-3"),
        ("ask <marta.reyes+gpu@acme.com>", "ask <word-1>"),
        ("https://marta:p@ss@pkg.acme.com:8443/falcon/?sig=1", "https://login-1@host-1:8443/dir-1/?token-1"),
        ("http://marta:a/b@wren/x", "http://login-1@host-1/x"),
        ("https://github.com/marta/okafor", "https://github.com/word-1/word-2"),
        ("https://github.com/deep-vision/face-model", "https://github.com/word-1/word-2"),
        ("https://github.com/PaddlePaddle/PaddleOCR", "https://github.com/PaddlePaddle/PaddleOCR"),
        ("https://acme.bj.bcebos.com/x", "https://host-1/x"),
        (
            "Xid (PCI:0000:3b:00): 31, pid=7, name=okafor_fit, Ch 8",
            "Xid (PCI:0000:3b:00): 31, pid=7, name=word-1, Ch 8",
        ),
    ],
)
def test_a_workers_text_loses_its_paths_hosts_and_addresses(text, redacted):
    assert in_output(text) == redacted


def test_a_version_of_the_report_is_no_address():
    facts = redact(replace(machine(), runs=(Run("paddle", output="kestrel07:45 has 8.9.7.29, and 8.9.7.30"),)))
    assert facts.runs[0].output == "host-1:45 has 8.9.7.29, and ip-1"


@pytest.mark.parametrize(
    "text",
    [
        "nvidia-curand-cu11==10.3.0.86",
        "nvidia_curand_cu12-10.3.2.106-py3-none-manylinux1_x86_64.whl",
        "libcurand.so.10.3.0.86",
        "Driver Version: 535.104.05, 31.0.15.3623",
        "NVRM: Xid (PCI:0000:3b:00): 79, GPU 00000000:3B:00.0 has fallen off the bus",
        "listening on 127.0.0.1:8080 and 0.0.0.0",
        "c10::Error at::cuda::add 12:34:56",
        "2.84it/s N/A and/or 12/6000 Major/Minor",
        "GPU-based run on GPU-1",
        "symbol cublasLtGetStatusString@libcublasLt.so.11, memcpy@GLIBC_2.14",
        "undefined symbol: _ZN2at4_ops10zeros_like4callERKNS_6TensorEN3c108optionalINS5_10ScalarTypeEEE",
        "cudnnGetConvolutionForwardAlgorithm_v7 __nvJitLinkAddData_12_1",
        "import paddle.io, google.protobuf.internal; self.net(x)",
        "/bin/sh: 1: nvcc: not found",
        "/dev/shm is too small; it isn't mounted",
        "Error response from server: could not select device driver",
        "max_tokens=512 max_model_len=131072 dtype=torch.float16 use_gpu=True base=Qwen/Qwen2.5-7B-Instruct",
        "--gpus all -e CUDA_VISIBLE_DEVICES=0,1 --card A100 --wheel 2.6.2.post120",
        "paddlepaddle/paddle:2.6.2-gpu-cuda11.7-cudnn8.4-trt8.4",
        "registry.baidubce.com/paddlepaddle/paddle:2.6.2",
        "-gencode arch=compute_89,code=sm_89 -std=c++17",
        "failed on node Conv_12",
        "pad_token: use eos_token",
        "module 'paddlex.inference.utils.io' has no attribute 'x'",
        "No module named 'sklearn.cluster'",
        "The size of tensor a (3) must match the size of tensor b (4) at non-singleton dimension 1",
        "[WinError 126] 找不到指定的模块。",
        "(at ../paddle/phi/backends/gpu/cuda/cuda_info.cc:96)",
        "NCCL INFO transport/net_socket.cc:101 -> 2",
        "see https://docs.nvidia.com/deploy/xid-errors/index.html",
        "/usr/lib/python3.9/ctypes/__init__.py",
        "/usr/lib/libgomp.so: cannot open shared object file: No such file or directory",
        "/proc/driver/nvidia/version",
    ],
)
def test_a_workers_text_keeps_its_words(text):
    assert in_output(text) == text


@pytest.mark.parametrize(
    "path",
    [
        "/usr/local/cuda-11.8/lib64/stubs/libcuda.so",
        "/usr/local/cuda-12.4/compat/lib.real",
        "/usr/local/cuda/targets/sbsa-linux/lib",
        "/usr/lib/wsl/lib/libcuda.so.1.1",
        "/usr/lib/aarch64-linux-gnu/tegra",
        "/usr/lib/x86_64-linux-gnu/nvidia/current/libcuda.so.535.104.05",
        "/opt/conda/envs/py310/lib/python3.10/site-packages/nvidia/cudnn/lib/libcudnn_ops.so.9",
        "/opt/venv/lib/python3.11/site-packages/paddle/base/../libs/libphi.so",
        "/opt/cudnn-linux-x86_64-8.9.7.29_cuda12-archive/lib",
        "/opt/nvidia/hpc_sdk/Linux_x86_64/23.9/math_libs/12.2/lib64",
        "/.singularity.d/libs",
        "/dev/nvidia-uvm",
        "$ORIGIN/../lib",
        r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v11.8\bin\cublas64_11.dll",
        r"C:\Program Files (x86)\NVIDIA Corporation",
        r"C:\Windows\System32\nvcuda.dll",
        "cupy_cuda12x-13.0.0-cp311-cp311-manylinux2014_x86_64.whl/cupy/random/_generator_api.so",
    ],
)
def test_well_known_paths_are_kept(path):
    assert as_path(path) == path
    assert in_output(f"cannot load '{path}'") == f"cannot load '{path}'"


def test_a_whole_machine():
    facts = redact(replace(machine(), logs=(log_of("KESTREL07 is slow for zhangwei", name="/tmp/ledger.log"),)))
    assert not re.search("zhangwei|kestrel|moonshot|ledger|" + uuid(0)[4:12], dumped(facts), re.IGNORECASE)
    assert (facts.host.user, facts.host.hostname, facts.host.home) == ("user-1", "host-1", "/home/user-1")
    assert facts.logs[0].events[0].quote.text == "..."
    assert facts.environment["LD_LIBRARY_PATH"] == f"/usr/local/cuda-11.8/lib64:{facts.python.prefix}/lib"
    assert facts.libraries == machine().libraries
    assert facts.redacted == ("folder-names", "gpu-uuids", "host-names", "unknown-words", "user-names")
    assert shlex.quote(facts.python.executable) == facts.python.executable


def test_aliases_do_not_depend_on_the_secret():
    assert redact(machine(user="marta", hostname="wren")) == redact(machine(user="ingrid", hostname="heron.acme.com"))


WORDS = "cuda nvidia ubuntu root gpu paddle lib linux live ok error v100 h100 tesla kernel image cudnn phi 11 a venv"


@pytest.mark.parametrize("name", WORDS.split())
@pytest.mark.parametrize("card", ["V100", "H100"])
def test_a_name_that_means_something_else_wrecks_nothing(name, card):
    facts, usual = redact(machine(card, user=name, hostname=name)), redact(machine(card))
    assert facts.host.user == "user-1"
    assert replace(facts, host=usual.host, redacted=()) == replace(usual, redacted=())
    codes = [[(found.code, found.severity) for found in judge(each).findings] for each in (facts, machine(card))]
    assert codes[0] == codes[1]


def test_the_machines_own_name_is_hidden_where_it_looks_harmless():
    assert in_output("/data/gpu7_logs/x on gpu7", hostname="gpu7.acme.com") == "/data/dir-1/x on host-1"


def test_the_public_sites_stay():
    for ending, names in load("public")["sites"].items():
        for url in (f"https://mirrors.{name}.{ending}/simple/paddlepaddle-gpu/" for name in names.split()):
            assert in_output(url) == url


def test_a_variable_that_we_collect_keeps_its_name():
    collected = [*VARIABLES, *rule_variables()]
    assert list(redact(Facts("live", environment=dict.fromkeys(collected, "2"))).environment) == collected


def test_a_new_field_is_private_by_default():
    @dataclass(frozen=True)
    class Later(Python):
        place: str = "/srv/big falcon (old)/lib"
        lines: tuple = ("--index-url https://marta:hunter2@pkg.acme.com/simple", "acme-risk==1.0.2")
        words: tuple = ("Mark Long", "deep-learning-box", "master", "4539 1488 0343", "10.2.3.4", "415.555.2671")
        peer_host: str = "gpu01"

    python = redact(Facts("live", python=Later(prefix="/srv/big falcon (old)"))).python
    assert python.place == f"{python.prefix}/lib" == "/srv/dir-1/lib"
    assert python.lines == ("--index-url https://login-1@host-2/simple", "word-1==1.0.2")
    assert not re.sub(r"(word|ip|host)-[0-9]+| ", "", "".join([*python.words, python.peer_host]))


@pytest.mark.parametrize(
    ("version", "redacted"),
    [(kept, kept) for kept in ("10.3.0.86", "3.0.0.dev20250101", "2.5.1+rocm6.2", "2.7.4+cu12torch2.5cxx11abiFALSE")]
    + [("1.0+acme7", "1.0+word-1")],
)
def test_a_packages_version_stays_but_for_a_private_label(version, redacted):
    assert redact(Facts("live", packages=(Package("torch", version),))).packages[0].version == redacted


def test_windows_folders_are_equal_in_any_case():
    facts = Facts(
        "live",
        host=Host(system="windows"),
        environment={"PATH": r'D:\Falcon\bin;"C:\Program Files\Heron";;C:\Windows'},
        libraries=(Library("cudnn", r"d:\falcon\bin\cudnn64_8.dll"),),
    )
    redacted = redact(facts)
    assert redacted.environment["PATH"] == r'D:\dir-1\bin;"C:\Program Files\dir-2";;C:\Windows'
    assert redacted.libraries[0].path == r"d:\dir-1\bin\cudnn64_8.dll"


@pytest.mark.parametrize(
    ("name", "value", "redacted"),
    [
        ("LD_LIBRARY_PATH", ":falcon:/a b/lib:/usr/lib:", ":dir-1:/dir-2/lib:/usr/lib:"),
        ("LD_PRELOAD", "/falcon/libjemalloc.so.2 libgomp.so.1", "/dir-1/libjemalloc.so.2 libgomp.so.1"),
        ("CONDA_DEFAULT_ENV", "falcon", "word-1"),
        ("FLAGS_cudnn_dir", "/falcon/cuda/lib64", "/dir-1/cuda/lib64"),
        ("MASTER_ADDR", "wren", "host-1"),
        ("NCCL_COMM_ID", "wren:1234", "word-1:word-2"),
        ("NCCL_COMM_ID", "10.1.2.3:1234", "ip-1:word-1"),
        ("SLURM_NODELIST", "wren[01-04,07],heron", "host-1"),
        ("NCCL_API_TOKEN", "hunter2", "word-1"),
        ("NCCL_SOCKET_IFNAME", "^lo,docker0", "^lo,docker0"),
        ("TORCH_CUDA_ARCH_LIST", "7.0;8.6+PTX", "7.0;8.6+PTX"),
        ("CUDA_VISIBLE_DEVICES", "", ""),
    ],
)
def test_variables(name, value, redacted):
    assert redact(Facts("live", environment={name: value})).environment == {name: redacted}


def test_a_logs_values_are_redacted_and_its_versions_kept():
    values = {"library": "/home/marta/libcudnn.so", "loaded": "10.3.0.86"}
    facts = redact(Facts("log", logs=(Log("-", 1, (Event("x", Quote(1, "got 10.3.0.86"), values),)),)))
    assert facts.logs[0].events == (
        Event("x", Quote(1, "..."), {"library": "/home/user-1/libcudnn.so", "loaded": "10.3.0.86"}),
    )


def test_private_names_from_the_machine_get_aliases():
    host = Host(os="Northwind Bank OS 3 (Ubuntu 22.04.3 LTS)", kernel="5.15.0-91-northwind")
    binary = Binary("/opt/venv/lib/python3.11/site-packages/zephyr/zephyr_kyc.cpython-311-x86_64-linux-gnu.so")
    facts = redact(Facts("live", host=host, binaries=(binary,)))
    assert (facts.host.os, facts.host.kernel) == ("word-1 word-2 OS 3 (Ubuntu 22.04.3 LTS)", "5.15.0-91-word-3")
    assert facts.binaries[0].path.endswith("/site-packages/dir-1/word-4.cpython-311-x86_64-linux-gnu.so")


def test_a_name_that_a_row_of_the_matrix_mentions_is_not_public():
    assert redact(Facts("live", packages=(Package("lllyasviel"),))).packages[0].name == "word-1"


def test_a_folder_named_like_an_alias_is_not_merged_with_another():
    assert as_path("/falcon/dir-1") == "/dir-2/dir-1"


TWINS = ["GPU-8f6d1c22-0a9b-4c3d-9e1f-5a6b7c8d9e0f", "GPU-8f6d9e51-77aa-4bcd-8123-0f1e2d3c4b5a", uuid(2), uuid(2, 0)]


@pytest.mark.parametrize(
    "value",
    [
        TWINS[1],
        f"{TWINS[2]},{TWINS[0]}",
        "GPU-8f6d1",
        "GPU-8F6D1C",
        "GPU-8f6d",
        "GPU-8",
        "GPU-0",
        "GPU-1",
        "GPU-00000000",
        "GPU-8f6d1,GPU-8f6d1c",
        "GPU-8f6d1,GPU-8f6d1",
        "GPU-8f6d1z",
        uuid(9),
        TWINS[3][:9],
        f"MIG-{TWINS[2]}/1/0",
        "1,0",
    ],
)
def test_visible_devices_select_the_same_cards(value):
    def chosen(facts):
        selection = select(facts.environment["CUDA_VISIBLE_DEVICES"], facts.gpus)
        cards = [[gpu.id for gpu in facts.gpus if gpu.uuid.lower().startswith(x.lower())] for x in selection.items]
        return cards, selection.rejected is None

    gpus = tuple(Gpu(str(number), uuid=name) for number, name in enumerate(TWINS))
    facts = Facts("live", environment={"CUDA_VISIBLE_DEVICES": value}, gpus=gpus)
    redacted = redact(facts)
    assert chosen(redacted) == chosen(facts)
    assert [gpu.uuid[:4] for gpu in redacted.gpus] == ["GPU-", "GPU-", "GPU-", "MIG-"]
    assert "8f6d" not in dumped(redacted).lower()
    assert redact(redacted) == redacted


def test_a_workers_text_does_not_name_the_other_nodes():
    failed = Run("torchrun", output="falcon-b:12:12 [0] NCCL WARN cannot connect to [heron]:29500 from gpu01")
    cluster = Cluster(
        Launch(master="heron.acme.example", own_address="gpu01"),
        nodes=(Node("falcon-b", offers=(Offer("NCCL", "NCCL_SOCKET_IFNAME"),)),),
        all_reduces=(AllReduce(("falcon-b",), {"falcon-b": failed}),),
    )
    hidden = redact(Facts("cluster", cluster=cluster))
    assert not re.search("falcon|heron|acme|gpu01", dumped(hidden))
    assert hidden.cluster.nodes[0].offers[0].user == "NCCL"
