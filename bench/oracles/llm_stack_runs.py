"""A tiny Llama with a LoRA adapter does a forward pass, and bitsandbytes imports."""

import bitsandbytes  # noqa: F401
import torch
from peft import LoraConfig, get_peft_model
from transformers import LlamaConfig, LlamaForCausalLM, Trainer  # noqa: F401

config = LlamaConfig(vocab_size=16, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
get_peft_model(LlamaForCausalLM(config), LoraConfig(target_modules=["q_proj"]))(torch.ones(1, 2, dtype=torch.long))
