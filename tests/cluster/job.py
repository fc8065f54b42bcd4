"""A rank of a real job, which judges a cure: job.py torch|paddle sums over Gloo, and job.py nccl FOLDER dials NCCL."""

import ctypes
import os
import socket
import sys
import sysconfig
import time
from pathlib import Path

COUNT = 1 << 18


def with_torch():
    import torch.distributed

    torch.distributed.init_process_group("gloo")
    tensor = torch.ones(COUNT)
    torch.distributed.all_reduce(tensor)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    return int(tensor.sum()) // COUNT


def with_paddle():
    os.environ["PADDLE_DISTRI_BACKEND"] = "gloo"
    import paddle.distributed

    paddle.distributed.init_parallel_env()
    tensor = paddle.ones([COUNT])
    paddle.distributed.all_reduce(tensor)
    paddle.distributed.barrier()
    return int(tensor.sum()) // COUNT


def with_nccl(folder):
    """The real library chooses an address and listens there. The ranks swap addresses through a folder."""

    def from_all(topic, own):
        Path(folder, f"{socket.gethostname()}.new").write_text(own)
        Path(folder, f"{socket.gethostname()}.new").rename(Path(folder, f"{socket.gethostname()}.{topic}"))
        for _ in range(600):
            if len(found := list(Path(folder).glob(f"*.{topic}"))) == int(os.environ["WORLD_SIZE"]):
                return [path.read_text() for path in found]
            time.sleep(0.1)
        sys.exit("a rank is absent")

    unique = ctypes.create_string_buffer(128)
    status = ctypes.CDLL(f"{sysconfig.get_path('purelib')}/nvidia/nccl/lib/libnccl.so.2").ncclGetUniqueId(unique)
    own = f"{socket.inet_ntoa(unique.raw[12:16])} {int.from_bytes(unique.raw[10:12], 'big')}"
    probes = [(socket.socket(), place.split()) for place in from_all("listens", "" if status else own) if place]
    reached = sum(probe.connect_ex((address, int(port))) == 0 for probe, (address, port) in probes)
    from_all("done", "")
    return reached


if __name__ == "__main__":
    print("ranks in the job:", globals()[f"with_{sys.argv[1]}"](*sys.argv[2:]), flush=True)
