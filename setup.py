import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
VERSION = re.findall(r'__version__ = "(.+)"', (HERE / "envcheck" / "version.py").read_text(encoding="utf-8"))[0]

setup(
    name="cuda-envcheck",
    version=VERSION,
    description="Tells whether a CUDA stack will run, and if not, why and what to type",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.8",
    # matrix/ and kernels/ stand at the top of the repository, and ship inside the package.
    packages=[*find_packages(include=["envcheck", "envcheck.*"]), "envcheck.matrix", "envcheck.kernels"],
    package_dir={"envcheck": "envcheck", "envcheck.matrix": "matrix", "envcheck.kernels": "kernels"},
    package_data={
        "envcheck": ["py.typed"],
        "envcheck.matrix": ["*.json", "*/*.json"],
        "envcheck.kernels": ["*.cu", "*.ptx"],
    },
    install_requires=[
        "nvidia-ml-py>=11.450.51",
        "packaging>=20.0",
        "distro>=1.5",
        "tabulate>=0.8.7",
        'tomli>=1.1; python_version < "3.11"',
        "shtab>=1.7",
        "charset-normalizer>=3.0",
        "PyYAML>=5.1",
    ],
    extras_require={
        "paddle": ["paddlepaddle-gpu"],
        "resolve": ["uv>=0.5"],
        "zstd": ["zstandard>=0.15"],  # for .conda files, and for images with zstd layers
        "fuzz": ["atheris"],
        "mutation": ["mutmut>=3.10"],
        # The two NVIDIA packages bring the headers that the simulator is compiled against.
        "test": [
            "pytest",
            "pytest-xdist",
            "hypothesis",
            "jsonschema",
            "pexpect",
            "numpy",
            "uv",
            "zstandard",
            "nvidia-cuda-runtime>=13",
            "nvidia-nvml-dev>=13",
        ],
        "lint": ["ruff", "mypy", "types-tabulate", "types-PyYAML"],
    },
    entry_points={"console_scripts": ["envcheck = envcheck.__main__:main"]},
)
