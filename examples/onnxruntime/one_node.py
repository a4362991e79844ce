"""Run one ONNX operator. The model is encoded here because the onnx package is slow to import."""

import numpy as np
import onnxruntime

# TensorProto.DataType. The field numbers below are also those of onnx.proto.
ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "float16": 10}
INT_ATTRIBUTE = 2
IR_VERSION = 8
OPSET = 13


def varint(number):
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def field(number, value):
    """Encode one protobuf field, whose value is an integer, a string, or an encoded message."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    payload = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def element_type(dtype):
    return ELEMENT_TYPES[np.dtype(dtype).name]


def value_info(name, dtype):
    tensor_type = field(1, element_type(dtype))
    return field(1, name) + field(2, field(1, tensor_type))


def tensor(name, array):
    dims = b"".join(field(1, size) for size in array.shape)
    return dims + field(2, element_type(array.dtype)) + field(8, name) + field(9, array.tobytes())


def node(operator, inputs, attributes):
    encoded = b"".join(field(1, name) for name in inputs) + field(2, "result") + field(4, operator)
    for name, value in attributes.items():
        encoded += field(5, field(1, name) + field(3, value) + field(20, INT_ATTRIBUTE))
    return encoded


def model(operator, inputs, result_type, constants, attributes):
    graph = field(1, node(operator, inputs, attributes)) + field(2, operator)
    for name, array in inputs.items():
        is_constant = name in constants
        graph += field(5, tensor(name, array)) if is_constant else field(11, value_info(name, array.dtype))
    graph += field(12, value_info("result", result_type))
    return field(1, IR_VERSION) + field(7, graph) + field(8, field(2, OPSET))


def run(operator, inputs, result_type, *, constants=(), **attributes):
    """Return the operator's result for the named inputs. Those in `constants` are stored in the model."""
    options = onnxruntime.SessionOptions()
    # Idle workers spin, and the emulator would have to run every instruction of that.
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    encoded = model(operator, inputs, result_type, constants, attributes)
    session = onnxruntime.InferenceSession(encoded, options, providers=["CPUExecutionProvider"])
    return session.run(None, {name: array for name, array in inputs.items() if name not in constants})[0]
