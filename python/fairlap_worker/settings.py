"""Puts back the settings of the process that a solution may have left changed.

It needs only the standard library, since a program's harness uses it too.
"""

import ctypes
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

#: For `mallopt`. The first two keep the heap's pages, as the judge has asked: no mappings, and no
#: trimming. The others are the defaults of the heap's padding and of its fast bins.
HEAP = ((-4, 0), (-1, -1), (-2, 128 << 10), (1, 128))
#: As NumPy's wheels and other builds of OpenBLAS name it.
BLAS_SETTERS = (
    "scipy_openblas_set_num_threads64_",
    "openblas_set_num_threads64_",
    "openblas_set_num_threads",
)
NUMPY_BUFFER = 8192
#: More than any system's `fenv_t`.
ENVIRONMENT_BYTES = 256

libc = ctypes.PyDLL(None)
libm = ctypes.PyDLL("libm.so.6")


class Settings:
    """As they are when this is made, which is before the solution is loaded."""

    def __init__(self) -> None:
        self.floating_point = ctypes.create_string_buffer(ENVIRONMENT_BYTES)
        libm.fegetenv(self.floating_point)
        self.collects = gc.isenabled()
        self.thresholds = gc.get_threshold()
        self.switch_interval = sys.getswitchinterval()
        self.threads = int(os.environ.get("OPENBLAS_NUM_THREADS", "1"))
        self.numpy: Any = None
        self.set_blas_threads: Callable[[int], object] | None = None

    def note_loaded(self) -> None:
        """Spares every side the collector's walks over what it has imported."""
        gc.freeze()

    def restore(self) -> None:
        libm.fesetenv(self.floating_point)
        for parameter, value in HEAP:
            libc.mallopt(parameter, value)
        if self.collects:
            gc.enable()
        gc.set_threshold(*self.thresholds)
        sys.setswitchinterval(self.switch_interval)
        self.restore_libraries()

    def restore_libraries(self) -> None:
        if self.numpy is None and "numpy.linalg._umath_linalg" in sys.modules:
            self.numpy = sys.modules["numpy"]
            library = ctypes.PyDLL(sys.modules["numpy.linalg._umath_linalg"].__file__)
            setters = (getattr(library, name, None) for name in BLAS_SETTERS)
            self.set_blas_threads = next(filter(None, setters), None)
        if self.numpy and self.numpy.getbufsize() != NUMPY_BUFFER:
            self.numpy.setbufsize(NUMPY_BUFFER)
        if self.set_blas_threads:
            self.set_blas_threads(self.threads)
        # Asking Numba for its threads would start them.
        parallel = sys.modules.get("numba.np.ufunc.parallel")
        if parallel and getattr(parallel, "_is_initialized", False):
            parallel.set_num_threads(sys.modules["numba"].config.NUMBA_NUM_THREADS)
