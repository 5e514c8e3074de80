"""Change the gate in one small way at a time, and see that its tests fail each time."""

import ast
import copy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GATE, TESTS = Path("srb/safety/gate.py"), Path("tests/test_gate.py")
SWAPS: dict[type[ast.AST], tuple[type[ast.AST], ...]] = {
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div,),
    ast.Or: (ast.And,),
}
NAMES = {"min": "max", "max": "min", "all": "any", "abs": "float", "low": "high", "high": "low"}


def variants(node: ast.AST) -> Iterator[ast.AST]:
    yield from (swap() for swap in SWAPS.get(type(node), ()))
    if isinstance(node, ast.Name) and node.id in NAMES and isinstance(node.ctx, ast.Load):
        yield ast.Name(NAMES[node.id])
    if isinstance(node, ast.Attribute) and node.attr in NAMES:
        yield ast.Attribute(node.value, NAMES[node.attr])
    if isinstance(node, ast.Constant) and isinstance(node.value, float):
        yield ast.Constant(node.value + 1)
    if isinstance(node, ast.keyword) and node.arg == "strict":
        yield ast.keyword("strict", ast.Constant(False))
    if isinstance(node, ast.If):
        yield from (ast.If(ast.Constant(value), node.body, node.orelse) for value in (True, False))
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "self.latch":
        yield node.args[0]
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    if is_call or isinstance(node, ast.Assign | ast.AugAssign | ast.Raise | ast.Return | ast.For):
        yield ast.Pass()


def mutants(node: ast.AST) -> Iterator[ast.AST]:
    """Every tree that differs from `node` in one place."""
    yield from variants(node)
    for field, value in ast.iter_fields(node):
        for index, child in enumerate(value if isinstance(value, list) else [value]):
            for mutant in mutants(child) if isinstance(child, ast.AST) else ():
                changed = copy.copy(node)
                whole = [*value[:index], mutant, *value[index + 1 :]] if isinstance(value, list) else mutant
                setattr(changed, field, whole)
                yield changed


def passes(folder: Path, source: str) -> bool:
    (folder / GATE).write_text(source)
    command = [sys.executable, "-B", "-m", "pytest", "-xq", "-p", "no:cacheprovider", TESTS.name]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def main() -> None:
    tree = ast.parse((ROOT / GATE).read_text())
    original, sources = ast.unparse(tree), [ast.unparse(mutant) for mutant in mutants(tree)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "srb", folder / "srb", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / TESTS, folder)
        if not passes(folder, original):
            sys.exit("The tests fail on the gate as it is.")
        survivors = [source for source in sources if passes(folder, source)]
    for source in survivors:
        print(
            "Survived:",
            *(line.strip() for line in set(source.split("\n")) ^ set(original.split("\n"))),
            sep="\n  ",
        )
    print(f"{len(sources) - len(survivors)} of {len(sources)} mutants killed.")
    sys.exit(bool(survivors))


if __name__ == "__main__":
    main()
