"""What NVIDIA's driver says of this machine, and which build of torch suits it."""

import ctypes
from dataclasses import dataclass

# The versions of CUDA that torch is built for, by the name of the build. The first that suits is preferred, as in
# `installation_advice` of crates/compute/src/libtorch.rs.
BUILDS = {"cu130": (13, 0), "cu126": (12, 6), "cu128": (12, 8)}
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76


@dataclass(frozen=True)
class Driver:
    cuda: int
    """The newest major version of CUDA that it runs."""
    cards: tuple[int, ...]
    """The compute capability of each GPU, as 10 × major + minor. A login node may have a driver and no GPU."""

    @staticmethod
    def find() -> "Driver | None":
        version, count = ctypes.c_int(), ctypes.c_int()
        try:
            library = ctypes.CDLL("libcuda.so.1")
        except OSError:
            return None
        # The CUDA toolkit has a stub of this library for linking, whose calls all fail.
        if library.cuDriverGetVersion(ctypes.byref(version)) != 0:
            return None
        if library.cuInit(0) == 0:
            library.cuDeviceGetCount(ctypes.byref(count))
        return Driver(version.value // 1000, tuple(capability(library, index) for index in range(count.value)))

    def fit(self, cuda: tuple[int, int] | None) -> int:
        """How many of the cards a torch for this version of CUDA can use. With no cards, 1 if the driver runs it."""
        if cuda is None or cuda[0] > self.cuda:
            return 0
        supported = range(75, 1000) if cuda >= (12, 8) else range(50, 100)
        return sum(card in supported for card in self.cards) if self.cards else 1

    def best_build(self) -> str | None:
        """The build that can use the most cards, unless none can use any."""
        best = max(BUILDS, key=lambda build: self.fit(BUILDS[build]))
        return best if self.fit(BUILDS[best]) > 0 else None

    def __str__(self) -> str:
        cards = "".join(f", a card of compute capability {card / 10}" for card in sorted(set(self.cards)))
        return f"a driver for CUDA {self.cuda}{cards}"


def capability(library: ctypes.CDLL, index: int) -> int:
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    library.cuDeviceGet(ctypes.byref(device), index)
    library.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, device)
    library.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, device)
    return 10 * major.value + minor.value
