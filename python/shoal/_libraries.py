"""Loads the extension module, and chooses the two libraries that it takes from its surroundings."""

import ctypes
import importlib
import importlib.util
from pathlib import Path


def load_extension() -> None:
    # The machine's own OpenCL loader knows where its drivers are. The package's copy stands in where there is none.
    try:
        ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        for copy in Path(__file__).parent.glob("opencl-loader"):
            ctypes.CDLL(str(copy))
    core = importlib.import_module("shoal._core")

    # The wheel of netCDF4 brings netCDF-C, which is reached through that package's extension without importing it.
    netcdf = importlib.util.find_spec("netCDF4")
    if netcdf is not None and netcdf.origin is not None:
        for extension in Path(netcdf.origin).parent.glob("_netCDF4*.so"):
            core.use_netcdf_library(str(extension))


load_extension()
