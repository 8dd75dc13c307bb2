"""first_probe.py FILE: threads are the first to import pynq and to probe its real EmbeddedDevice.

FILE stands in for the FPGA manager, and a mock for XRT.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from ntru_accel._targets.pynq_board import PynqBoard


def mock_xrt():
    from pynq.pl_server import embedded_device, xrt_device

    embedded_device.EmbeddedDevice.BS_FPGA_MAN = sys.argv[1]
    xrt_device.xrt = xrt_device.pyxrt = mock.MagicMock(XRT_SUPPORTED=False)
    return sys.modules["pynq"]


with ThreadPoolExecutor(4) as threads:
    pynq = threads.submit(mock_xrt).result()
    if sys.argv[2] == "after a failed probe":
        assert "event loop" in str(threads.submit(lambda: pynq.Device.devices).exception())
    boards = list(threads.map(lambda _: PynqBoard(), range(4)))
assert {board._device for board in [*boards, PynqBoard()]} == {pynq.Device.active_device}
assert type(pynq.Device.active_device).__name__ == "EmbeddedDevice"
