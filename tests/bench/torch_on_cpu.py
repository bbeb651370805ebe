"""The GPU's machine with PyTorch's tensors on the CPU, and the simulator's events."""

from unittest import mock

import torch
from simulated import OneAttemptTimer

from bench.gpu import Gpu


class TorchOnCpu(Gpu):
    device = "cpu"

    def __init__(self):
        super().__init__()
        self.timer = OneAttemptTimer(self.driver, flush_bytes=1024)

    def allocated_by(self, launch, output):
        # These two need a GPU. Patching them still checks that they exist.
        with (
            mock.patch.object(torch._C, "_cuda_clearCublasWorkspaces"),
            mock.patch.object(torch.cuda, "reset_peak_memory_stats"),
        ):
            return super().allocated_by(launch, output)
