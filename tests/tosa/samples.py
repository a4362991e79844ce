"""Small models for the TOSA tests."""

import io

import numpy as np

REAL = "/opt/proofmatrix/tosa/tosa-opt"


def function(*ops, element="f32", name="main", result=None):
    """A function of `%x`, in whose ops T is its type. It returns the first op's result, if that is a T."""
    result = result or ("%0" if ops and ops[0].endswith("-> T") else "%x")
    tensor = f"tensor<4x{element}>"
    body = "".join(f"  %{n} = {op.replace('T', tensor)}\n" for n, op in enumerate(ops))
    return f"func.func @{name}(%x: {tensor}) -> {tensor} {{\n{body}  return {result} : {tensor}\n}}\n"


def passing(shape):
    """A function that computes in f32, and returns a second argument unchanged."""
    types = f"tensor<4xf32>, tensor<{shape}>"
    return f"""func.func @main(%x: tensor<4xf32>, %y: tensor<{shape}>) -> ({types}) {{
        %0 = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
        return %0, %y : {types}
    }}"""


def declaring(extension, text):
    target = f'specification_version = "1.0", level = "8k", profiles = [pro_fp], extensions = [{extension}]'
    return f"module attributes {{tosa.target_env = #tosa.target_env<{target}>}} {{\n{text}}}\n"


ABS = "tosa.abs %x : (T) -> T"
CUSTOM = 'tosa.custom %x {operator_name = "a", domain_name = "b", implementation_attrs = ""} : (T) -> T'
SHIFT = '"tosa.const"() <{values = dense<1> : tensor<4xi8>}> : () -> tensor<4xi8>'
SCALE = "tosa.apply_scale %x, %x, %0 {rounding_mode = DOUBLE_ROUND} : (T, T, tensor<4xi8>) -> T"
EXTERNAL = "func.func private @e(tensor<4xf32>) -> tensor<4xf32>\n"
SHAPE = "tosa.const_shape {values = dense<1> : tensor<1xindex>} : () -> !tosa.shape<1>"
F32, BF16 = function(ABS), function(ABS, element="bf16")
# A back end for this model can be `cp`.
IDENTITY = function("tosa.identity %x : (T) -> T")
HALF, DYNAMIC = function(ABS, element="bf16", name="half"), F32.replace("<4x", "<?x")
REJECT, MLIR = 'rejects = "*/*"', 'toolchain = "mlir-22"'
# Deep enough to overflow the parser's stack.
CRASHING = f"module attributes {{a.b = {'[' * 200_000}{']' * 200_000}}} {{}}\n"


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()
