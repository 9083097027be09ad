"""Puts back the settings of the process that a solution may have left changed.

It needs only the standard library, since a program's harness uses it too.
"""

import ctypes
import gc
import os
import sys
from typing import Any

#: For `mallopt`. The first two keep the heap's pages, as the judge has asked: no mappings, and no
#: trimming. The others are the defaults of the heap's padding and of its fast bins.
HEAP = ((-4, 0), (-1, -1), (-2, 128 << 10), (1, 128))
#: As NumPy's wheels and other builds of OpenBLAS name them.
BLAS_FUNCTIONS = ("scipy_openblas_{}64_", "openblas_{}64_", "openblas_{}")
NUMPY_BUFFER = 8192
#: More than any system's `fenv_t`.
ENVIRONMENT_BYTES = 256

libc = ctypes.PyDLL(None)
libm = ctypes.PyDLL("libm.so.6")


class Blas:
    """The OpenBLAS that a library uses. With another BLAS, its functions do nothing."""

    def __init__(self, file: str | None) -> None:
        self.library = ctypes.PyDLL(file)
        self.get_threads = self.find(*(it.format("get_num_threads") for it in BLAS_FUNCTIONS))
        self.set_threads = self.find(*(it.format("set_num_threads") for it in BLAS_FUNCTIONS))
        # Its threads spin for a tenth of a second after they start, and would take turns with a
        # short call. They start again when they are needed.
        self.end_threads = self.find("blas_thread_shutdown_")

    def find(self, *names: str) -> Any:
        functions = (getattr(self.library, name, None) for name in names)
        return next(filter(None, functions), lambda *_: None)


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
        self.blas: Blas | None = None

    def note_loaded(self) -> None:
        # No side pays for the collector's walks over what it has imported.
        gc.freeze()
        self.restore()
        if self.blas:
            self.blas.end_threads()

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
            self.blas = Blas(sys.modules["numpy.linalg._umath_linalg"].__file__)
        if self.numpy and self.numpy.getbufsize() != NUMPY_BUFFER:
            self.numpy.setbufsize(NUMPY_BUFFER)
        if self.blas and self.blas.get_threads() != self.threads:
            self.blas.set_threads(self.threads)
        # Asking Numba for its threads would start them.
        parallel = sys.modules.get("numba.np.ufunc.parallel")
        if parallel and getattr(parallel, "_is_initialized", False):
            parallel.set_num_threads(sys.modules["numba"].config.NUMBA_NUM_THREADS)
