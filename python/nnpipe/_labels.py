"""Finds the labels that a script or a decoder can give, so that `blur` can be checked."""

import ast
from collections.abc import Iterable, Iterator


def labels_given_in(sources: Iterable[bytes]) -> list[str] | None:
    """None if the code neither makes a detection nor changes the class of one."""
    trees = [ast.parse(source) for source in sources]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    values = [value for node in nodes for value in _values_given_to("label", node)]
    has_ids = any(_values_given_to("class_id", node) for node in nodes)
    if not values and not has_ids:
        return None
    # A label that is worked out may come from any text that is not only compared with.
    written_out = all(isinstance(value, ast.Constant) for value in values)
    return sorted({text for root in (values if written_out else trees) for text in _texts_in(root)})


def _values_given_to(member: str, node: ast.AST) -> list[ast.AST]:
    def is_member(target: ast.AST) -> bool:
        return isinstance(target, ast.Attribute) and target.attr == member

    if isinstance(node, ast.keyword) and node.arg == member:
        return [node.value]
    if isinstance(node, ast.AugAssign) and is_member(node.target):
        return [node]
    if not isinstance(node, ast.Assign):
        return []
    found: list[ast.AST] = []
    for target in node.targets:
        if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
            pairs = zip(target.elts, node.value.elts, strict=False)
            found += [value for one, value in pairs if is_member(one)]
        elif any(map(is_member, getattr(target, "elts", [target]))):
            found.append(node.value)
    return found


def _texts_in(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not isinstance(node, ast.Compare | ast.pattern):
        for child in ast.iter_child_nodes(node):
            yield from _texts_in(child)
