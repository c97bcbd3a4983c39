"""Stores the values of contents.py with the plica that Python finds. Usage: write.py NEW_FOLDER

The folder `1` holds format version 1. This script wrote it with the release `fdaac8a`.
"""

import pickle
import sys
from pathlib import Path

import contents
import plica

folder = Path(sys.argv[1])
folder.mkdir()
tensors = [plica.asarray(a) for a in contents.in_both_orders()]
for protocol in contents.PROTOCOLS:
    (folder / f"tensors{protocol}.pickle").write_bytes(pickle.dumps(tensors, protocol))
    (folder / f"objects{protocol}.pickle").write_bytes(pickle.dumps(contents.objects(), protocol))
buffers = []
stream = pickle.dumps(tensors, 5, buffer_callback=buffers.append)
(folder / "out_of_band.pickle").write_bytes(pickle.dumps((stream, [*map(bytes, buffers)])))

for name in contents.SMALL_FLOATS:
    for order in "CF":
        plica.save(folder / f"{name}_{order}.npy", contents.array(name), order=order)
for name, (members, options) in contents.ARCHIVES.items():
    plica.save(folder / name, members, metadata=contents.METADATA, **options)
