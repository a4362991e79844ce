"""Write the table of TOSA's operators and types, by asking the validator about a model for each of them.

Run as `./dev python -m scripts.generate_tosa_operators` after a change of the default toolchain.
"""

from __future__ import annotations

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from orchestrator.axes.tosa import least, operators, targets, toolchains
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.validator import Validator
from orchestrator.model import Ask, Image
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.base import Job
from orchestrator.runtimes.execute import Asker
from orchestrator.support.progress import Progress

HEADER = f"""# This gives each operator's types, and the smallest targets that allow each.
# scripts/generate_tosa_operators.py wrote it from the answers of {toolchains.DEFAULT}.
"""
WINDOW = "pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>"
POOL, CONV = f"kernel = array<i64: 1, 1>, {WINDOW}", f"dilation = array<i64: 1, 1>, {WINDOW}"
CONV3D = "dilation = array<i64: 1, 1, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>"
AXIS, BLOCK, SCALE = "axis = 0 : i32", "block_size = #tosa.block_size<BLOCK_SIZE_32>", "f8E8M0FNU"
RESCALE = (
    "input_unsigned = false, output_unsigned = false, per_channel = false, "
    "rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
)
IMAGE, CONVOLVED = "1x1x1x32xT", "1x1x1x32xT 32x1x1x32xW 32xO 1xT=0 1xW=0 -> 1x1x1x32xO"
# Each row has the operators, their operands and results, and their attributes. T is the type that the table
# lists, and W, O and A are those of the weights, the output and the accumulator. Z is T, or f32 if T has
# blocks. `=N` makes an operand a constant, and brackets make it a shape.
# reshape_block_scaled is left out, since the validator accepts it in any type on any target.
FORMS = [
    ("abs bitwise_not ceil clz floor identity logical_not", "32xT -> 32xT", ""),
    ("cos erf exp log reciprocal rsqrt sigmoid sin tanh", "32xT -> 32xT", ""),
    (
        "add sub bitwise_and bitwise_or bitwise_xor intdiv logical_and logical_or logical_xor "
        "logical_left_shift logical_right_shift maximum minimum pow",
        "32xT 32xT -> 32xT",
        "",
    ),
    ("arithmetic_right_shift", "32xT 32xT -> 32xT", "round = false"),
    ("equal greater greater_equal", "32xT 32xT -> 32xi1", ""),
    ("select", "32xi1 32xT 32xT -> 32xT", ""),
    ("mul", "32xT 32xT 1xi8=0 -> 32xO", ""),
    ("negate", "32xT 1xT=0 1xT=0 -> 32xT", ""),
    ("clamp", "32xT -> 32xT", "min_val = ZERO : T, max_val = ZERO : T"),
    ("table", "32xT 256xT=0 -> 32xT", ""),
    ("table", "32xT 513xT=0 -> 32xi32", ""),
    ("cast", "32xT -> 32xANY", ""),
    ("rescale", "32xT 1xi32=1 1xi8=30 1xT=0 1xi8=0 -> 32xi8", f"{RESCALE}, scale32 = true"),
    ("rescale", "32xT 1xi16=1 1xi8=30 1xT=0 1xi8=0 -> 32xi8", f"{RESCALE}, scale32 = false"),
    ("argmax", "2x32xT -> 32xO", AXIS),
    ("reduce_all reduce_any reduce_max reduce_min reduce_product reduce_sum", "2x32xT -> 1x32xT", AXIS),
    ("concat", "1x32xT 1x32xT -> 2x32xT", AXIS),
    ("reverse", "2x32xT -> 2x32xT", AXIS),
    ("pad", "1x32xT [0,1,0,0] 1xZ=0 -> 2x32xT", ""),
    ("reshape", "2x32xT [64] -> 64xT", ""),
    ("slice", "2x32xT [0,0] [1,32] -> 1x32xT", ""),
    ("tile", "1x32xT [2,1] -> 2x32xT", ""),
    ("transpose", "1x2x32xT -> 2x1x32xT", "perms = array<i32: 1, 0, 2>"),
    ("gather", "1x2x32xT 1x1xINDEX -> 1x1x32xT", ""),
    ("row_gather", "1x2x32xT 1x1xINDEX 1xi32=1 -> 1x1x32xT", ""),
    ("scatter", "1x2x32xT 1x1xINDEX 1x1x32xT -> 1x2x32xT", ""),
    ("resize", f"{IMAGE} [1,1,1,1] [0,0] [0,0] -> {IMAGE}", "mode = #tosa.resize_mode<NEAREST_NEIGHBOR>"),
    ("max_pool2d", f"{IMAGE} -> {IMAGE}", POOL),
    ("avg_pool2d", f"{IMAGE} 1xT=0 1xT=0 -> {IMAGE}", f"{POOL}, acc_type = A"),
    ("max_pool2d_adaptive", f"{IMAGE} [1,1] [1,1] [0,0,0,0] -> {IMAGE}", ""),
    ("avg_pool2d_adaptive", f"{IMAGE} 1xT=0 1xT=0 [1,1] [1,1] [0,0,0,0] -> {IMAGE}", "acc_type = A"),
    ("conv2d", CONVOLVED, f"{CONV}, acc_type = A"),
    ("conv2d", CONVOLVED.replace("1xT=0 1xW=0", "1xZ=0 1xZ=0"), f"{CONV}, acc_type = A"),
    ("transpose_conv2d", CONVOLVED, f"out_{WINDOW}, acc_type = A"),
    ("depthwise_conv2d", CONVOLVED.replace("32x1x1x32xW", "1x1x32x1xW"), f"{CONV}, acc_type = A"),
    ("conv3d", CONVOLVED.replace("1x1x32", "1x1x1x32"), f"{CONV3D}, acc_type = A"),
    ("matmul matmul_t", "1x32x32xT 1x32x32xT 1xZ=0 1xZ=0 -> 1x32x32xO", ""),
    ("fft2d", "1x2x2xT 1x2x2xT -> 1x2x2xT 1x2x2xT", "inverse = false"),
    ("rfft2d", "1x2x2xT -> 1x2x2xT 1x2x2xT", ""),
    ("variable_read", "-> 32xT", 'name = "v"'),
    ("variable_write", "32xT ->", 'name = "v"'),
    ("dim", "2x32xT -> [2]", AXIS),
    ("cast_from_block_scaled", f"32xT 1x{SCALE} -> 32xO", BLOCK),
    ("cast_to_block_scaled", f"32xT -> 32xANY 1x{SCALE}", BLOCK),
    ("matmul_t_block_scaled", f"1x1x32xT 1x1x1x{SCALE} 1x1x32xT 1x1x1x{SCALE} -> 1x1x1xf32", BLOCK),
    (
        "conv2d_block_scaled",
        f"{IMAGE} 1x1x1x1x{SCALE} {IMAGE} 1x1x1x1x{SCALE} 1xf32 [0,0,0,0] [1,1] [1,1] -> 1x1x1x1xf32",
        BLOCK,
    ),
    (
        "row_gather_block_scaled",
        f"1x2x32xT 1x2x1x{SCALE} 1x1xINDEX 1xi32=1 -> 1x1x32xT 1x1x1x{SCALE}",
        BLOCK,
    ),
    ("row_gather_block_scaled", "1x2x32xT 1x1xINDEX 1xi32=1 -> 1x1x32xT", BLOCK.replace("_32", "_1")),
    ("add_shape sub_shape mul_shape div_ceil_shape div_floor_shape", "[1] [1] -> [1]", ""),
    ("max_shape min_shape mod_shape", "[1] [1] -> [1]", ""),
    ("exp2_shape log2_ceil_shape log2_floor_shape", "[1] -> [1]", ""),
    ("concat_shape", "[1] [1] -> [1,1]", ""),
    ("slice_shape", "[1,1] 1xi32=0 1xi32=1 -> [1]", ""),
    ("assert_equal_shape", "[1] [1] ->", "allow_broadcast = false"),
]
REGION = '{ ^start(%d: tensor<i1>): "tosa.yield"(%d) : (tensor<i1>) -> () }'
CONTROL_FLOW = {
    "cond_if": f"(%c, %c) ({REGION}, {REGION}) : (tensor<i1>, tensor<i1>) -> tensor<i1>",
    "while_loop": f"(%c) ({REGION}, {REGION}) : (tensor<i1>) -> tensor<i1>",
}
VARIABLE = re.compile(r"(?:\b|(?<=x))(T|W|O|A|Z|ANY|INDEX|ZERO)\b")


def spelled(name: str) -> str:
    """Return one of `operators.TYPES` as MLIR writes it."""
    if name in operators.BLOCK_SCALED:
        return f"!tosa.block_scaled<BLOCK_SHAPE_32:{SCALE}:{spelled(operators.BLOCK_SCALED[name])}>"
    return "!tosa.mxint8" if name == "mxint8" else name


def choices(name: str) -> dict[str, Sequence[str]]:
    """Return the values to try for each variable of a form, where T is the named type."""
    is_integer = name.startswith("i")
    wide = ["i32", "i48", "i64"] if is_integer else ["f16", "bf16", "f32"]
    own = spelled(name)
    return {
        "T": [own],
        "Z": ["f32" if name in operators.BLOCK_SCALED else own],
        "W": [own, "i8"] if is_integer else [own],
        "O": [own, *wide, "i32"],
        "A": wide,
        "ANY": [spelled(each) for each in operators.ELEMENT_TYPES],
        "INDEX": ["i32", "i64"],
        "ZERO": ["0" if is_integer else "0.0"],
    }


def model_text(operator: str, types: str, attributes: str) -> str:
    operands, results = (part.split() for part in types.split("->"))
    arguments, lines = [], []
    for number, operand in enumerate(operands):
        tensor, _, value = operand.partition("=")
        if operand.startswith("["):
            values = f"dense<{operand}> : tensor<{operand.count(',') + 1}xindex>"
            lines.append(
                f'%{number} = "tosa.const_shape"() <{{values = {values}}}> : () -> {type_of(operand)}'
            )
        elif value:
            value += ".0" * ("f" in tensor)
            values = f"dense<{value}> : {type_of(tensor)}"
            lines.append(f'%{number} = "tosa.const"() <{{values = {values}}}> : () -> {type_of(tensor)}')
        else:
            arguments.append(f"%{number}: {type_of(tensor)}")
    names = ", ".join(f"%{number}" for number in range(len(operands)))
    taken, given = (", ".join(map(type_of, each)) for each in (operands, results))
    lines.append(f'"tosa.{operator}"({names}) {{{attributes}}} : ({taken}) -> ({given})')
    variable = f"tosa.variable @v : {taken or given}\n" if operator.startswith("variable") else ""
    return "\n".join([f"{variable}func.func @main({', '.join(arguments)}) {{", *lines, "return", "}"])


def type_of(operand: str) -> str:
    if operand.startswith("["):
        return f"!tosa.shape<{operand.count(',') + 1}>"
    return f"tensor<{operand.partition('=')[0]}>"


def filled_forms(types: str, attributes: str) -> Iterator[tuple[str, str, str]]:
    """Yield each type's name, with the operands and the attributes of each way to use it."""
    variables = sorted(set(VARIABLE.findall(f"{types} {attributes}")))
    if not variables:
        yield operators.SHAPE, types, attributes
        return
    for name in operators.ELEMENT_TYPES:
        for values in itertools.product(*(choices(name)[each] for each in variables)):
            chosen = dict(zip(variables, values, strict=True))
            yield name, filled(types, chosen), filled(attributes, chosen)


def filled(text: str, chosen: Mapping[str, str]) -> str:
    return VARIABLE.sub(lambda found: chosen[found[1]], text)


def probes() -> list[Model]:
    """Return models of one operator, each named `OPERATOR:TYPE`. No target accepts most of them."""
    texts = {}
    for names, *form in FORMS:
        for name, types, attributes in filled_forms(*form):
            for operator in names.split():
                texts[model_text(operator, types, attributes)] = f"tosa.{operator}:{name}"
    for operator, rest in CONTROL_FLOW.items():
        op = f'"tosa.{operator}"{rest}'
        texts[f"func.func @main(%c: tensor<i1>) {{\n{op}\nreturn\n}}"] = f"tosa.{operator}:{operators.ANY}"
    return [Model(name, text.encode()) for text, name in texts.items()]


def possible(validator: Validator) -> list[Model]:
    """Return the probes that the largest target accepts."""
    answers = validator.validate({targets.largest(): probes()})
    return [model for (model, _), answer in answers.items() if not answer.errors]


def smallest_targets(validator: Validator) -> dict[str, list[Target]]:
    """Give each probe what its refusal names, until it is accepted."""
    accepting: dict[str, set[Target]] = defaultdict(set)
    pending = set(itertools.product(possible(validator), least.SMALLEST))
    tried = set(pending)
    while pending:
        questions = defaultdict(list)
        for model, target in pending:
            questions[target].append(model)
        pending = set()
        for (model, target), answer in validator.validate(questions).items():
            if answer.errors:
                pending.update((model, each) for each in least.grown(target, answer, validator.known))
            else:
                accepting[model.file].add(target)
        pending -= tried
        tried |= pending
    return {name: least.without_spare(found) for name, found in accepting.items()}


def quiet_validator(ask: Ask) -> Validator:
    """Return a validator that prints no models, since it is asked about no target without a level."""
    toolchain = toolchains.find(None, open_runtime("docker"))
    return Validator(toolchain, ask, print_only=targets.parse("1.0+INT+nolevel"))


def main() -> None:
    runtime = open_runtime("docker")
    image = Image(base="debian:trixie-slim", tools=toolchains.find(None, runtime).tools)
    ask = Asker(runtime, Job(image=runtime.build_image(image, Progress()), env={}, network=False), 1800)
    write(smallest_targets(quiet_validator(ask)))


def write(found: Mapping[str, Sequence[Target]]) -> None:
    lines = [HEADER]
    for operator in sorted({name.partition(":")[0] for name in found}):
        lines.append(f"[{operator.removeprefix('tosa.')}]")
        for name in operators.TYPES:
            if smallest := found.get(f"{operator}:{name}"):
                lines.append(f"{name} = {json.dumps([str(target) for target in smallest])}")
        lines.append("")
    operators.TABLE.write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
