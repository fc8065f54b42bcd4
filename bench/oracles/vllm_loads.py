"""vLLM's entry point imports (the top-level package is lazy), and PyTorch's companions load."""

import torch
import torchvision
from vllm import LLM, SamplingParams  # noqa: F401

assert torch.version.cuda
torchvision.ops.nms(torch.tensor([[0.0, 0, 1, 1]]), torch.ones(1), 0.5)
