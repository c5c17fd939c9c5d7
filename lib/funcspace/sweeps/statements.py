"""Which statements of a study make its runs, and which only describe its sweeps.

The file is executed a statement at a time, to see which variables each one changes. A statement
is left out if it serves a `Sweep` or the `__main__` block, changes nothing that `compute` reaches,
and neither gives an order to a library nor changes a module beside the study. Workers execute just
what is left, which is what is fingerprinted.
"""

import __future__

import ast
import dis
import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from funcspace.sweeps.sweep import Sweep

COMPUTE = "__compute__"
BY_NAME = {"globals", "eval", "exec"}  # these can reach any variable


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    reads: set[str]
    changes: set[str] = field(default_factory=set)
    changes_a_neighbour: bool = False
    # The `compute` of each sweep that it makes, and an assignment that gives it to COMPUTE.
    computes: list[tuple[object, ast.stmt]] = field(default_factory=list)


def execute(tree: ast.Module, module: ModuleType, neighbours: set[str]) -> list[Statement]:
    """Run `tree` in `module`, and say what each statement did, also to the modules beside it."""
    done: list[Statement] = []
    space, flags = vars(module), 0
    for node in tree.body:
        code = compile(ast.Module([node], []), space["__file__"], "exec", flags)
        flags |= code.co_flags & __future__.annotations.compiler_flag
        now, before = Statement(node, _globals_in(code)), dict(space)
        reached = set() if _is_function(node) else _reached([now], done)
        names = {name for statement in reached for name in statement.reads}  # imported ones too
        touched = names & space.keys()
        states = {name: _state(space[name], module) for name in touched if name[:2] != "__"}
        watched = neighbours if touched and {*map(_root, names)} & {*map(_root, neighbours)} else ()
        beside = _states_of(watched)
        exec(code, space)
        now.changes_a_neighbour = beside != _states_of(watched)
        bound = {k for k in {*before, *space} if before.get(k, now) is not space.get(k, now)}
        now.changes = {name for name in bound if name[:2] != "__"}
        now.changes |= {k for k, state in states.items() if state != _state(before[k], module)}
        sweeps = [name for name in sorted(bound) if isinstance(space.get(name), Sweep)]
        now.computes = [(space[name].compute, _compute_of(name, node, space)) for name in sweeps]
        done.append(now)
    return done


def computing(statements: list[Statement], sweep: Sweep) -> ast.Module:
    """The program that leaves the sweep's `compute` in COMPUTE."""
    maker, node = next((s, way) for s in statements for f, way in s.computes if f is sweep.compute)
    compute = Statement(node, _globals_in(compile(ast.Module([node], []), "", "exec")))
    ends = [s for s in statements if s.computes or _is_main_block(s.node)]
    everything = (node for s in statements for node in ast.walk(s.node))
    imported = {_root(n.asname or n.name) for n in everything if isinstance(n, ast.alias)}
    describing = {s for s in _reached(ends, statements) if not _acts(s, statements, imported)}
    kept = _reached([compute, *(s for s in statements if s not in describing)], statements)
    if any(s.reads & BY_NAME or "sys.modules" in ast.unparse(s.node) for s in kept):
        kept = _reached([*kept, *(s for s in statements if s not in ends)], statements)
    after = statements.index(maker) + 1
    ordered = [*statements[:after], compute, *statements[after:]]
    return ast.Module([s.node for s in ordered if s in kept], [])


def _reached(
    roots: Iterable[Statement],
    statements: list[Statement],
    uses: Callable[[Statement], set[str]] = lambda statement: statement.reads,
) -> set[Statement]:
    """`roots`, and the statements that change what they use, directly or not."""
    found: set[Statement] = set()
    fresh = set(roots)
    while fresh:
        found |= fresh
        used = {name for statement in fresh for name in uses(statement)}
        fresh = {s for s in statements if s.changes & used} - found
    return found


def _acts(statement: Statement, statements: list[Statement], imported: set[str]) -> bool:
    """Whether it may act beyond the study's variables, as `torch.manual_seed(0)` does."""
    if _is_function(statement.node) or _is_main_block(statement.node):
        return False
    if isinstance(statement.node, ast.Import | ast.ImportFrom | ast.ClassDef | ast.FunctionDef):
        return True
    executed = _reached([statement], statements, _called)
    return statement.changes_a_neighbour or any(
        _root(ast.unparse(node)) in imported
        for s in executed
        for node in ast.walk(s.node)
        if isinstance(node, ast.Expr) or isinstance(getattr(node, "ctx", None), ast.Store)
    )


def _called(statement: Statement) -> set[str]:
    calls = [node for node in ast.walk(statement.node) if isinstance(node, ast.Call)]
    return {_root(ast.unparse(call.func)) for call in calls}


def _root(text: str) -> str:
    return re.split(r"\W", text)[0]


def _is_function(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and not node.decorator_list


def _is_main_block(node: ast.stmt) -> bool:
    plain = isinstance(node, ast.If) and not node.orelse
    return plain and ast.unparse(node).startswith("if __name__ == '__main__':")


def _compute_of(variable: str, node: ast.stmt, space: dict[str, Any]) -> ast.stmt:
    """By its own name if it has one, or else as written in `Sweep(...)`, or through the sweep."""
    compute = space[variable].compute
    ways: list[ast.expr] = [ast.Name(k, ast.Load()) for k, v in space.items() if v is compute]
    match getattr(node, "value", None):
        case ast.Call(ast.Name("Sweep") | ast.Attribute(attr="Sweep"), arguments, words):
            if not any(isinstance(argument, ast.Starred) for argument in arguments):
                ways += [word.value for word in words if word.arg == "compute"] + arguments[3:4]
    way = ways[0] if ways else ast.Attribute(ast.Name(variable, ast.Load()), "compute", ast.Load())
    return ast.fix_missing_locations(ast.Assign([ast.Name(COMPUTE, ast.Store())], way))


def _globals_in(code: CodeType) -> set[str]:
    steps = dis.get_instructions(code)
    names = {s.argval for s in steps if "GLOBAL" in s.opname or s.opname.endswith("_NAME")}
    return names.union(*(_globals_in(c) for c in code.co_consts if isinstance(c, CodeType)))


def _states_of(names: Iterable[str]) -> dict[str, object]:
    """Parts that refuse pickling are passed over, or every statement would seem to change them."""
    modules = (sys.modules[name] for name in names if name in sys.modules)
    return {module.__name__: _state(_variables(module), module, Exception) for module in modules}


def _variables(owner: type | ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(owner).items() if name[:2] != "__"}


def _state(value: Any, module: ModuleType, refusal: type[Exception] = TypeError) -> object:
    """Equal before and after only if `value` was not changed. Nothing is ever unpickled."""

    class Reader(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if part is int:
                return NotImplemented
            if isinstance(part, type) and part.__module__ == module.__name__:
                return int, (id(part),), _variables(part)
            if not isinstance(part, type | FunctionType | ModuleType):
                with suppress(refusal):
                    if not isinstance(reduced := part.__reduce_ex__(5), str):  # or just its name
                        return reduced
            return int, (id(part),)

    hashed = hashlib.sha256()
    try:
        Reader(SimpleNamespace(write=hashed.update), 5).dump(value)
    except Exception:  # anyone's __reduce__ may raise anything
        return object()
    return hashed.digest()
