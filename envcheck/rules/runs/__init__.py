"""What ran on the GPUs, and who shares them."""
