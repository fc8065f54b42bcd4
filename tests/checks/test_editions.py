# ruff: noqa: E501
"""Plans for the frameworks that come in editions, on made-up wheels."""

import subprocess
import zipfile

import pytest

from envcheck.api.files import read_files
from envcheck.rules import judge
from tests.machines import frameworks as made_up
from tests.machines.software import Package, pip_cudnn, torch

from .cases import TORCH, WHEELS, image_of


def planned(machine, folder):
    result = judge(machine.facts(folder))
    assert (result.verdict, result.plan.verdict) == ("fail", "pass"), result.plan
    return "\n".join(command for step in result.plan.steps for command in step.commands)


@pytest.mark.parametrize(
    ("machine", "has", "lacks"),
    [
        (image_of(made_up.jax(plugin=None), targets="V100"), ["'jax[cuda12]==0.10.2' nvidia-cudnn-cu12==9.10.2.21"], "uninstall"),
        (image_of(made_up.jax("0.99.0", None)), ["'jax[cuda12]==0.99.0'"], "uninstall"),
        (image_of(made_up.jax(plugin=None), made_up.jax_plugin(cuda=13), pip_cudnn("9.13.0.50", 13), target_driver="560"), ["jax-cuda13-pjrt nvidia-cudnn-cu13", "'jax[cuda12]==0.10.2'"], "--target"),
        (image_of(made_up.jax(plugin=None)), ["'jax[cuda12]==0.10.2'"], "cudnn"),
        (image_of(made_up.jax(), made_up.jax_plugin(cuda=13), WHEELS), ["jax-cuda13-plugin jax-cuda13-pjrt"], "jaxlib"),
        (image_of(made_up.jax(jaxlib="0.6.2"), WHEELS), ["'jax[cuda12]==0.10.2'"], "uninstall"),
        (image_of(made_up.jax(), torch(), made_up.wheels("9.5.1.17")), ["nvidia-cudnn-cu12>=9.8,<10.0"], "jax["),
        (image_of(made_up.cupy(), made_up.cupy("14.2.0", 13), WHEELS), ["cupy-cuda13x", "cupy-cuda12x==14.3.0"], "ctk"),
        (image_of(made_up.cupy(cuda=13), target_driver="550"), ["'cupy-cuda12x[ctk]==14.3.0'"], "LD_LIBRARY_PATH"),
        (image_of(made_up.cupy("13.6.0")), ["nvidia-cusolver-cu12", "nvidia-cuda-runtime-cu12", 'Before("cupy"'], "ctk"),
        (image_of(made_up.tensorflow("2.21.0", "tensorflow-cpu", False)), ["'tensorflow[and-cuda]==2.21.0'", "libcusolver"], "export"),
        (image_of(made_up.tensorflow(), target_driver="535"), ["'tensorflow[and-cuda]==2.22.0' nvidia-cublas-cu12==12.6.4.1"], "uninstall"),
        (image_of(made_up.tensorflow(), target_driver="550"), ["'tensorflow[and-cuda]==2.22.0'"], "cublas-cu12=="),
        (image_of(made_up.onnxruntime(), made_up.onnxruntime(gpu=False), WHEELS), ["onnxruntime-gpu==1.22.0"], "[cuda"),
        (image_of(TORCH, Package("tensorrt-cu12-bindings", "10.3.0", made_up.TENSORRT)), ["tensorrt-cu12-libs==10.3.0"], "export"),
    ],
)  # fmt: skip
def test_one_plan_cures_and_keeps_the_release(machine, has, lacks, tmp_path):
    script = planned(machine, tmp_path).replace(str(tmp_path), "")
    assert [words for words in has if words not in script] == [], script
    assert lacks not in script


def test_jaxs_own_wheel_is_no_cpu_build(tmp_path):
    wheel = tmp_path / "jax-0.10.2-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in made_up.jax()[0].members().items():
            archive.writestr(name, content)
    assert read_files([str(wheel)], ["T4"], "580").frameworks == ()


def test_a_lost_cuda_provider_is_installed_again(tmp_path):
    provider = "onnxruntime/capi/libonnxruntime_providers_cuda.so"

    class Lost(Package):
        def members(self):
            return {**super().members(), provider: None}

    whole = made_up.onnxruntime()
    result = judge(image_of(Lost(whole.name, whole.version, whole.files), WHEELS).facts(tmp_path))
    assert result.findings[0].code == "package-damaged"
    assert result.findings[0].commands[-1].endswith("--force-reinstall --no-deps onnxruntime-gpu==1.22.0")


@pytest.mark.parametrize(("defined", "codes"), [("12_8", ["library-lacks-symbol"]), ("12_9", [])])
def test_cusparse_needs_the_symbols_of_its_nvjitlink(defined, codes, tmp_path):
    def compiled(soname, source, *options):
        command = [
            "cc",
            "-shared",
            "-nostdlib",
            "-fPIC",
            "-xc",
            "-",
            "-xnone",
            "-o",
            soname,
            f"-Wl,-soname,{soname}",
            *options,
        ]
        subprocess.run(command, input=source.encode(), cwd=tmp_path, check=True)
        return (tmp_path / soname).read_bytes()

    linker = compiled("libnvJitLink.so.12", f"void __nvJitLinkCreate_{defined}(void) {{}}")
    caller = "void __nvJitLinkCreate_12_9(void); void cusparseCreate(void) { __nvJitLinkCreate_12_9(); }"
    sparse = compiled("libcusparse.so.12", caller, "-Wl,--no-as-needed", "libnvJitLink.so.12")
    wheels = [
        made_up.nvidia("nvjitlink-cu12", "12.8.93", "nvjitlink", {"libnvJitLink.so.12": linker}),
        made_up.nvidia("cusparse-cu12", "12.5.10.65", "cusparse", {"libcusparse.so.12": sparse}),
    ]
    result = judge(image_of(made_up.cupy(), made_up.wheels(without=["cusparse"]), wheels).facts(tmp_path / "machine"))
    assert [finding.code for finding in result.findings if finding.severity != "note"] == codes
