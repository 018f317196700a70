"""Writes the files in this folder with other programs' writers. The tests do not run it.

It needs numpy, scipy, h5py, tifffile and pillow. Every array holds STACK, or STACK with its
frames flattened.
"""

import gzip
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse
import tifffile
from PIL import Image

HERE = Path(__file__).parent
STACK = (np.arange(30) * 7 % 11).reshape(5, 2, 3)
TABLE = STACK.reshape(5, 6)
LABELS = np.array([3, 1, 3, 2, 1], dtype=np.int32)

np.save(HERE / "stack.npy", np.asfortranarray(STACK.astype(">i2")))
np.savez_compressed(
    HERE / "arrays.npz",
    half=TABLE.astype(np.float16),
    turned=TABLE.T.astype(np.uint64),
    labels=LABELS,
    waves=TABLE * 1j,
)
for name, compressed in [("v5.mat", False), ("v7.mat", True)]:
    trial = {"rates": TABLE.astype(np.float32), "name": "left"}
    variables = {
        "count": np.int32(7),
        "stack": STACK.astype(np.uint8),
        "trial": trial,
        "sparse": scipy.sparse.csc_array(TABLE.astype(float)),
        "mask": TABLE > 5,
        "waves": TABLE * 1j,
    }
    scipy.io.savemat(HERE / name, variables, do_compression=compressed)

with h5py.File(HERE / "session.nwb", "w") as file:
    series = file.create_group("acquisition/imaging")
    series.create_dataset("data", data=STACK.astype(np.int16), chunks=(2, 2, 2), compression="gzip")
    series["timestamps"] = np.arange(5.0)

with h5py.File(HERE / "half.h5", "w") as file:
    file.create_dataset("stack", data=STACK.astype(">f2"), compression="gzip")

# The same file with the layout messages of HDF5 1.6, which the HDF5 library must agree with.
old = bytearray((HERE / "session.nwb").read_bytes())
at = old.index(bytes([8, 0, 32, 0, 0, 0, 0, 0, 3, 2, 4])) + 8
old[at : at + 32] = bytes([2, 4, 2, 0, 0, 0, 0, 0]) + old[at + 3 : at + 27]
at = old.index(bytes([8, 0, 24, 0, 0, 0, 0, 0, 3, 1])) + 8
sides = np.array([5, 8], "<u4").tobytes()
old[at : at + 24] = bytes([1, 2, 1, 0, 0, 0, 0, 0]) + old[at + 2 : at + 10] + sides
(HERE / "old.h5").write_bytes(old)
with h5py.File(HERE / "old.h5") as file:
    assert (file["acquisition/imaging/data"][:] == STACK).all()
    assert (file["acquisition/imaging/timestamps"][:] == np.arange(5)).all()

with h5py.File(HERE / "v73.mat", "w", userblock_size=512) as file:
    file["stack"] = STACK.T.astype(float)
    file["stack"].attrs["MATLAB_class"] = np.bytes_("double")
with open(HERE / "v73.mat", "r+b") as raw:
    raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")

grey = {"photometric": "minisblack"}
tifffile.imwrite(HERE / "pages.tif", STACK.astype(np.uint16), compression="zlib", **grey)
tifffile.imwrite(HERE / "imagej.tif", STACK.astype(np.float32), imagej=True, truncate=True, **grey)
(HERE / "frames").mkdir(exist_ok=True)
for number, frame in zip([1, 2, 9, 10, 11], STACK, strict=True):
    Image.fromarray(frame.astype(np.uint8)).save(HERE / "frames" / f"frame{number}.png")
lines = "".join(",".join(map(str, row)) + "\n" for row in TABLE)
(HERE / "table.csv.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
