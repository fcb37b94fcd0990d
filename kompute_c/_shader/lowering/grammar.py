"""What the lowering knows of SPIR-V's grammar: the instructions of compute shaders."""

from __future__ import annotations

from enum import IntEnum

from ..._errors import ShaderError
from ..spirv import Instruction


class Op(IntEnum):
    Undef = 1
    Name = 5
    MemberName = 6
    String = 7
    Line = 8
    ExtInstImport = 11
    ExtInst = 12
    EntryPoint = 15
    Capability = 17
    TypeVoid = 19
    TypeBool = 20
    TypeInt = 21
    TypeFloat = 22
    TypeVector = 23
    TypeArray = 28
    TypeRuntimeArray = 29
    TypeStruct = 30
    TypePointer = 32
    TypeFunction = 33
    TypeForwardPointer = 39
    ConstantTrue = 41
    Constant = 43
    ConstantComposite = 44
    ConstantNull = 46
    Function = 54
    FunctionParameter = 55
    FunctionEnd = 56
    FunctionCall = 57
    Variable = 59
    Load = 61
    Store = 62
    AccessChain = 65
    Decorate = 71
    MemberDecorate = 72
    VectorExtractDynamic = 77
    VectorInsertDynamic = 78
    VectorShuffle = 79
    CompositeConstruct = 80
    CompositeExtract = 81
    CompositeInsert = 82
    CopyObject = 83
    ConvertFToU = 109
    ConvertFToS = 110
    ConvertSToF = 111
    ConvertUToF = 112
    UConvert = 113
    SConvert = 114
    FConvert = 115
    ConvertPtrToU = 117
    ConvertUToPtr = 120
    Bitcast = 124
    SNegate = 126
    IAdd = 128
    ISub = 130
    IMul = 132
    UDiv = 134
    SDiv = 135
    UMod = 137
    SRem = 138
    SMod = 139
    LogicalAnd = 167
    Select = 169
    IEqual = 170
    INotEqual = 171
    UGreaterThan = 172
    SGreaterThan = 173
    UGreaterThanEqual = 174
    SGreaterThanEqual = 175
    ULessThan = 176
    SLessThan = 177
    ULessThanEqual = 178
    SLessThanEqual = 179
    ShiftRightLogical = 194
    ShiftRightArithmetic = 195
    ShiftLeftLogical = 196
    BitwiseOr = 197
    BitwiseXor = 198
    BitwiseAnd = 199
    Not = 200
    AtomicLoad = 227
    Phi = 245
    LoopMerge = 246
    SelectionMerge = 247
    Label = 248
    Branch = 249
    BranchConditional = 250
    Switch = 251
    ReturnValue = 254
    GroupNonUniformAllEqual = 336
    GroupNonUniformIAdd = 349
    GroupNonUniformIMul = 351
    GroupNonUniformSMin = 353
    GroupNonUniformUMin = 354
    GroupNonUniformSMax = 356
    GroupNonUniformUMax = 357
    CopyLogical = 400


class Glsl(IntEnum):
    """The integer functions of GLSL.std.450."""

    SAbs = 5
    SSign = 7
    UMin = 38
    SMin = 39
    UMax = 41
    SMax = 42
    UClamp = 44
    SClamp = 45
    FindILsb = 73


class Capability(IntEnum):
    Float16 = 9
    Int64 = 11
    Int64Atomics = 12
    Int16 = 22
    Int8 = 39
    GroupNonUniform = 61
    GroupNonUniformBallot = 64
    GroupNonUniformShuffle = 65
    StorageBuffer16BitAccess = 4433
    StorageBuffer8BitAccess = 4448
    VulkanMemoryModel = 5345
    VulkanMemoryModelDeviceScope = 5346


class Decoration(IntEnum):
    ArrayStride = 6
    BuiltIn = 11
    Volatile = 21
    Coherent = 23
    Offset = 35


class BuiltIn(IntEnum):
    NumWorkgroups = 24
    SubgroupLocalInvocationId = 41


INPUT, PHYSICAL_STORAGE_BUFFER = 1, 5349
# With Uniform, PushConstant and StorageBuffer, the storage classes that have an explicit layout.
LAID_OUT_CLASSES = (2, 9, 12, PHYSICAL_STORAGE_BUFFER)
# A bit of the memory operands.
ALIGNED = 2


def _spans(*bounds: tuple[int, int]) -> frozenset[int]:
    return frozenset(code for first, last in bounds for code in range(first, last + 1))


# Capabilities, extensions, entry points, debug information and decorations.
PREAMBLE = _spans((2, 7), (10, 11), (14, 17), (71, 72), (330, 332), (5632, 5633))
TYPES = _spans((19, 30), (32, 33), (4456, 4456))
# Those that begin with a result type and a result.
VALUES = _spans(
    (1, 1), (12, 12), (41, 44), (46, 46), (48, 52), (54, 55), (57, 57),  # constants and functions
    (59, 61), (65, 65), (68, 68), (77, 84),  # memory and composites
    (86, 86), (88, 88), (95, 96), (98, 98), (100, 100), (103, 104), (106, 107),  # images
    (109, 117), (120, 120), (124, 124), (126, 152), (154, 157), (164, 191), (194, 205),  # numbers
    (227, 227), (229, 230), (232, 242), (5614, 5615), (6035, 6035),  # atomics
    (245, 245), (333, 366), (400, 400),  # OpPhi, subgroups and OpCopyLogical
    (4450, 4455), (4457, 4457), (4459, 4460), (5056, 5056),  # dot products, matrices and clocks
)  # fmt: skip
# Stores, barriers, control flow, line numbers and OpTypeForwardPointer.
_STATEMENTS = _spans(
    (0, 0), (8, 8), (39, 39), (56, 56), (62, 62), (99, 99), (224, 225), (228, 228), (246, 251),
    (253, 255), (317, 317), (4458, 4458),
)  # fmt: skip

_ALL = 1 << 16
# Where the words are that are not ids.
_LITERALS: dict[int, range] = {
    Op.Line: range(2, _ALL),
    Op.ExtInst: range(4, 5),
    Op.TypeInt: range(2, _ALL),
    Op.TypeFloat: range(2, _ALL),
    Op.TypeVector: range(3, _ALL),
    Op.TypePointer: range(2, 3),
    Op.Constant: range(3, _ALL),
    Op.Function: range(3, 4),
    Op.Variable: range(3, 4),
    Op.Load: range(4, _ALL),
    Op.Store: range(3, _ALL),
    Op.VectorShuffle: range(5, _ALL),
    Op.CompositeExtract: range(4, _ALL),
    Op.CompositeInsert: range(5, _ALL),
    Op.LoopMerge: range(3, _ALL),
    Op.SelectionMerge: range(2, _ALL),
    Op.BranchConditional: range(4, _ALL),
    Op.Switch: range(3, _ALL),  # and the cases' labels, so a linked function cannot have one
    50: range(3, _ALL),  # OpSpecConstant
    52: range(3, 4),  # OpSpecConstantOp
    68: range(4, _ALL),  # OpArrayLength
    # The masks of image operands, the kinds of group operation, and the matrices' flags.
    **dict.fromkeys((88, 95, 98), range(5, 6)),
    96: range(6, 7),
    99: range(4, 5),
    **dict.fromkeys((342, *range(349, 365)), range(4, 5)),
    **dict.fromkeys((4450, 4451, 4452, 4458), range(5, _ALL)),
    **dict.fromkeys((4453, 4454, 4455, 4457, 4459), range(6, _ALL)),
}
_KNOWN = PREAMBLE | TYPES | VALUES | _STATEMENTS


def unknown(op: Instruction, why: str) -> ShaderError:
    name = next((f"Op{known.name}" for known in Op if known == op[0]), f"opcode {op[0]}")
    name += f" {op[4]}" if op[0] == Op.ExtInst else ""
    return ShaderError(f"the SPIR-V instruction {name} cannot be lowered {why}")


def check_known(code: list[Instruction]) -> None:
    for op in code:
        if op[0] not in _KNOWN:
            raise unknown(op, "for this device")


def id_places(op: Instruction) -> list[int]:
    literals = _LITERALS.get(op[0], ())
    return [at for at in range(1, len(op)) if at not in literals]


def ids_of(op: Instruction) -> list[int]:
    literals = _LITERALS.get(op[0])
    return op[1:] if literals is None else op[1 : literals.start] + op[literals.stop :]


def result_of(op: Instruction) -> int:
    """0 if it has none."""
    if op[0] in VALUES:
        return op[2]
    return op[1] if op[0] in TYPES or op[0] == Op.Label else 0
