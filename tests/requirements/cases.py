"""For each rule on lists of packages: a list that fires it, a twin that passes, and the first one's verdict."""

CPU_INDEX = "--extra-index-url^https://download.pytorch.org/whl/cpu"
CUPY_FROZEN = "cupy-cuda12x==14.2.0 cuda-pathfinder==1.3.4 numpy==2.4.6"

CASES = {
    "requirement-not-pinned": ("torch>=2.5.1", "torch==2.5.1", "unknown"),
    "requirement-not-in-catalogue": ("torch==2.5.9", "torch==2.5.1", "unknown"),
    "requirements-lack-gpu-package": ("numpy==2.4.6", "numpy==2.4.6 torch==2.5.1", "unknown"),
    "requirement-has-no-wheel": ("jax[cuda12]==0.11.2", "jax[cuda12]==0.10.2", "fail"),
    "build-not-measured": ("torch==2.5.1+cu121", "torch==2.5.1+cu124", "pass"),
    "requirements-lack-libraries": (CUPY_FROZEN, CUPY_FROZEN.replace("12x", "12x[ctk]"), "fail"),
    "libraries-left-to-system": ("cupy-cuda12x==14.2.0", "cupy-cuda12x[ctk]==14.2.0", "unknown"),
    "release-misses-own-libraries": ("tensorflow[and-cuda]==2.21.0", "tensorflow[and-cuda]==2.20.0", "fail"),
    "companion-for-other-cuda": (
        "torch==2.5.1+cu118 torchvision==0.20.1",
        "torch==2.5.1+cu118 torchvision==0.20.1+cu118",
        "fail",
    ),
    "frameworks-need-two-cudas": ("torch==2.11.0 jax[cuda12]==0.10.2", "torch==2.11.0 jax[cuda13]==0.10.2", "fail"),
    "requirement-needs-cap": ("torchvision==0.16.2", "torchvision==0.16.2 numpy<2", "pass"),
}
