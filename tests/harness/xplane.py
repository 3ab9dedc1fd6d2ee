"""A small profile in the form that JAX and TensorFlow write, as xplane.proto in openxla/xla describes it."""

import io


def varint(number):
    out = io.BytesIO()
    while number > 127:
        out.write(bytes([number & 127 | 128]))
        number >>= 7
    return out.getvalue() + bytes([number])


def message(*fields):
    """Each field is its number, and an integer or bytes."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def write_profile(run, operation, session="2026_01_01_00_00_00"):
    event = message((1, 1), (2, 1_000_000), (3, 5_000_000_000))
    line = message((1, 1), (2, b"main"), (3, 1), (4, event))
    names = message((1, 1), (2, message((1, 1), (2, operation.encode()))))
    plane = message((1, 1), (2, b"/host:CPU"), (3, line), (4, names))
    folder = run / "plugins/profile" / session
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "node.xplane.pb").write_bytes(message((1, plane), (4, b"node")))
    return folder
