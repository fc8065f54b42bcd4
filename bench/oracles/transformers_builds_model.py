"""Transformers can build a model. With a torch that it refuses, the import succeeds and gives only stand-ins."""

from transformers import LlamaConfig, LlamaForCausalLM

LlamaForCausalLM(
    LlamaConfig(vocab_size=16, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
)
