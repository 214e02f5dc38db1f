"""The Python reference, with a page for each public module that has an `__all__`.

Griffe reads the sources without importing them, so neither the library nor PyTorch or JAX is needed.
"""

import re
from collections.abc import Iterator
from typing import Any

import griffe

from entries import ROOT, Entry, Pages, blocks, code, contents, with_cpp_links

# PyTorch calls these, and users do not.
HOOKS = {"extra_repr"}
STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


def comment_of(thing: Any) -> str:
    """A name in backticks, or a class with its package, becomes a link, if the reference has it."""
    text = thing.docstring.value if thing.docstring else ""
    text = re.sub(r"(?<=\s)tesseral\.[A-Z]\w+", r"`\g<0>`", text)
    return with_cpp_links(re.sub(r"(?<!`)`([\w.]+)`(?!`)", r"{py:obj}`\1`", text))


def annotation(expression: object) -> str:
    """Aliases are spelled out. Types of `tesseral` get that prefix, so that the other modules' pages link to them."""
    if isinstance(expression, griffe.ExprName) and expression.canonical_path.startswith("tesseral."):
        target = expression.resolved
        if target is not None and target.is_attribute and str(target.value) != "Any":
            return annotation(target.value)
        if re.fullmatch(r"tesseral\._\w+\.\w+", expression.canonical_path):
            return f"~tesseral.{expression.name}"
    if isinstance(expression, griffe.Expr) and not isinstance(expression, griffe.ExprName | griffe.ExprAttribute):
        return "".join(annotation(part) for part in expression.iterate(flat=False))
    return str(expression)


def parameter(name: str, kind: object, default: object) -> str:
    return name + (f": {annotation(kind)}" if kind else "") + ("" if default is None else f" = {default}")


def parameters(function: Any) -> str:
    listed: list[str] = []
    given = [one for one in function.parameters if one.name not in ("self", "cls") and not one.name.startswith("_")]
    for one in given:
        if one.kind is griffe.ParameterKind.keyword_only and not any(text.startswith("*") for text in listed):
            listed.append("*")
        stars = STARS.get(one.kind, "")
        listed.append(parameter(stars + one.name, one.annotation, None if stars else one.default))
    if by_position := sum(one.kind is griffe.ParameterKind.positional_only for one in given):
        listed.insert(by_position, "/")
    return f"({', '.join(listed)})"


def function_entry(directive: str, name: str, function: Any, comment: str) -> Entry:
    result = f" -> {annotation(function.returns)}" if function.returns else ""
    options = [f":{label}:" for label in ("staticmethod", "classmethod") if label in function.labels]
    return Entry(directive, name + parameters(function) + result, comment, options=options)


def constructor(kind: Any) -> str:
    if any(str(base) == "NamedTuple" for base in kind.bases):
        return f"({', '.join(parameter(one.name, one.annotation, one.value) for one in kind.attributes.values())})"
    init = kind.all_members.get("__init__")
    # Only the library makes an object whose constructor takes a native one.
    return "" if init is None or "native" in init.parameters else parameters(init)


def class_entry(name: str, kind: Any, exported: list[str]) -> Entry:
    """The members of a base class that is not exported are shown as the class's own."""
    line = [kind, *kind.mro()]
    bases = [base for base in line[1:] if base.name in exported]
    own = [one for one in line if one not in bases and not any(one in base.mro() for base in bases)]
    comments = [comment_of(kind)]
    comments += [comment_of(one.members["__init__"]) for one in own if "__init__" in one.members][:1]
    comments += [f"It also has the members of {{py:class}}`{base.name}`." for base in bases[:1]]
    members = []
    for key in dict.fromkeys(key for one in own for key in one.members):
        if key.startswith("_") or key in HOOKS:
            continue
        versions = [one.members[key] for one in line if key in one.members]
        member, comment = versions[0], next(filter(None, map(comment_of, versions)), "")
        if member.is_function:
            members.append(function_entry("py:method", key, member, comment))
        elif comment or "property" in member.labels:
            directive = "py:property" if "property" in member.labels else "py:attribute"
            options = [f":type: {annotation(member.annotation)}"] if member.annotation else []
            members.append(Entry(directive, key, comment, options=options))
    return Entry("py:class", name + constructor(kind), blocks(*comments), members)


def module_page(module: Any) -> str:
    parts: list[object] = [f"# {module.path}", code(f"{{py:module}} {module.path}", ""), comment_of(module)]
    exported = list(map(str, module.exports))
    for name in exported:
        thing = module[name].final_target if module[name].is_alias else module[name]
        if thing.is_class:
            parts.append(class_entry(name, thing, exported))
        elif thing.is_function:
            parts.append(function_entry("py:function", name, thing, comment_of(thing)))
    return blocks(*parts)


def keyword_options(types: Any) -> str:
    parts: list[object] = ["## Keyword options", "These list the keys that `**options` takes. They cannot be imported."]
    for name, kind in types.classes.items():
        keys = "\n".join(f"- `{key.name}: {key.annotation}`" for key in kind.attributes.values())
        parts.append(Entry("py:class", name, blocks(comment_of(kind), keys)))
    return blocks(*parts)


def public_modules(module: Any) -> Iterator[Any]:
    if module.exports:
        yield module
    for name, member in sorted(module.members.items()):
        if not name.startswith("_") and not member.is_alias and member.is_module:
            yield from public_modules(member)


def pages() -> Pages:
    package = griffe.load("tesseral", search_paths=[ROOT / "python"], allow_inspection=False)
    modules = {f"reference/python/{module.path}.md": module_page(module) for module in public_modules(package)}
    modules["reference/python/tesseral.md"] += "\n\n" + keyword_options(package["_option_types"])
    return {"reference/python.md": blocks("# Python reference", contents(modules, ":maxdepth: 1")), **modules}
