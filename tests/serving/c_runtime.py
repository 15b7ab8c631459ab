"""Run a SavedModel through TensorFlow's C interface, in a process that has no other TensorFlow.

Reads {"inputs": {tensor: values}, "outputs": {key: tensor}} and prints each output's values, flattened. It
avoids NumPy, which would load the system's C++ library ahead of the one that this runtime needs.
"""

import array
import ctypes as c
import json
import os
import sys

FLOAT, STRING, BOOL = 1, 7, 10
STRING_BYTES = 24
library = c.CDLL(os.environ["GSMODELS_LIBTENSORFLOW"])


class Port(c.Structure):
    _fields_ = (("operation", c.c_void_p), ("index", c.c_int))


def pointer(function, *arguments):
    getattr(library, function).restype = c.c_void_p
    return c.c_void_p(getattr(library, function)(*arguments))


def check():
    if library.TF_GetCode(status):
        sys.exit(c.string_at(pointer("TF_Message", status)).decode())


def ports(names):
    found = [
        Port(pointer("TF_GraphOperationByName", graph, operation.encode()), int(index))
        for operation, index in (name.split(":") for name in names)
    ]
    return (Port * len(found))(*found)


def tensor_of(values):
    is_text, is_matrix = isinstance(values[0], str), isinstance(values[0], list)
    shape = [len(values), len(values[0])] if is_matrix else [len(values)]
    flat = [value for row in values for value in row] if is_matrix else values
    dimensions, size = (c.c_int64 * len(shape))(*shape), len(flat) * (STRING_BYTES if is_text else 4)
    tensor = pointer(
        "TF_AllocateTensor", STRING if is_text else FLOAT, dimensions, len(shape), c.c_size_t(size)
    )
    data = pointer("TF_TensorData", tensor)
    if not is_text:
        c.memmove(data, array.array("f", flat).tobytes(), size)
        return tensor
    for place, text in enumerate(values):
        slot = c.c_void_p(data.value + place * STRING_BYTES)
        library.TF_StringInit(slot)
        library.TF_StringCopy(slot, text.encode(), c.c_size_t(len(text.encode())))
    return tensor


def values_of(tensor):
    raw = c.string_at(pointer("TF_TensorData", tensor), library.TF_TensorByteSize(tensor))
    return array.array("b" if library.TF_TensorType(tensor) == BOOL else "f", raw).tolist()


job = json.load(sys.stdin)
status, graph, options = (pointer(name) for name in ("TF_NewStatus", "TF_NewGraph", "TF_NewSessionOptions"))
tags = (c.c_char_p * 1)(b"serve")
session = pointer(
    "TF_LoadSessionFromSavedModel", options, None, sys.argv[1].encode(), tags, 1, graph, None, status
)
check()
inputs = (c.c_void_p * len(job["inputs"]))(*map(tensor_of, job["inputs"].values()))
outputs = (c.c_void_p * len(job["outputs"]))()
feeds, fetches = (
    (ports(job["inputs"]), inputs, len(inputs)),
    (ports(job["outputs"].values()), outputs, len(outputs)),
)
library.TF_SessionRun(session, None, *feeds, *fetches, None, 0, None, status)
check()
print(
    json.dumps(
        {key: values_of(c.c_void_p(tensor)) for key, tensor in zip(job["outputs"], outputs, strict=True)}
    )
)
