"""Made-up folders in the shape of those that TI's compiler writes. They hold no network."""

import struct
from pathlib import Path

# A version stamp and the size of an I/O descriptor.
SDK_8_2 = (0x20211201, 37256)
SDK_11_0 = (0x20250429, 378392)


def write_subgraph(folder, name, version=SDK_8_2):
    stamp, descriptor_size = version
    header = struct.pack("<3I", stamp, 0, 4)
    Path(folder, f"{name}_tidl_net.bin").write_bytes(header + bytes(244))
    Path(folder, f"{name}_tidl_io_1.bin").write_bytes(bytes(descriptor_size))


def write_artifacts(runtime, folder="artifacts", groups=((0, 1),), nodes=None, version=SDK_8_2):
    """`runtime` is onnxrt or tflitert, and `groups` has each subgraph's node indices.

    The subgraphs are called subgraph_0, subgraph_1... for onnxrt, and 10, 11... for tflitert.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    numbers = [len(groups)] + [number for group in groups for number in (len(group), *group)]
    (folder / "allowedNode.txt").write_text("".join(f"{number}\n" for number in numbers))

    lines = [f"numGraphNodes={sum(map(len, groups)) if nodes is None else nodes}"]
    for index in range(len(groups)):
        name = {"onnxrt": f"subgraph_{index}", "tflitert": str(10 + index)}[runtime]
        write_subgraph(folder, name, version)
        fields = {"subGraphName": name, "numInputs": 1, "numOutputs": 1, "inputIdx": 0}
        fields |= {"inDataNames": f"in_{index}", "outDataNames": f"out_{index}"}
        lines += [f"{index}:{key}={value}" for key, value in fields.items()]
    if runtime == "onnxrt":
        (folder / "onnxrtMetaData.txt").write_text("\n".join(lines) + "\n")
    return folder
