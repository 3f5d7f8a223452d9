"""The reference runtimes, run to make the fixtures in test/fixtures/parity. They share no code with the library."""

import os

# Compiled kernels and CUDA graphs would bypass the hooks that read and steer each layer.
os.environ |= {"NO_TORCH_COMPILE": "1", "NO_CUDA_GRAPH": "1"}
