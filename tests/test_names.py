import ast
from collections import defaultdict
from pathlib import Path

import pastweb


def test_no_two_classes_share_a_name():
    source, homes = Path(pastweb.__file__).parent, defaultdict(list)
    for path in source.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.relative_to(source).as_posix())
    assert "Archive" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
