"""Every way to mistype each field of a manifest."""

import copy
import json

WRONG_VALUES = {"a number": 7, "a boolean": True, "a list": ["x"], "an object": {"x": "y"},
                "null": None, "other text": "Other_Text"}
WRONG_TEXTS = {"empty": lambda text: "", "a final newline": lambda text: text + "\n",
               "a leading space": lambda text: " " + text, "cut in half": lambda t: t[:len(t) // 2],
               "an unrendered template": lambda text: "{{ .Values.x }}",
               "a missing key's text": lambda text: "<no value>"}
WRONG_NAMES = {"misspelt": lambda name: name[:-1], "in other case": str.swapcase}


def paths_in(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(
        value if isinstance(value, list) else ())
    for key, child in items:
        yield (*path, key)
        yield from paths_in(child, (*path, key))


def edited(document, path, edit):
    """A copy, after `edit(parent, key)` at that path."""
    parent = document = copy.deepcopy(document)
    for key in path[:-1]:
        parent = parent[key]
    edit(parent, path[-1])
    return document


def mistakes_at(document, path):
    """Yields the name of each mistake, and the edit that makes it."""
    value = document
    for key in path:
        value = value[key]
    yield "left out", lambda parent, key: parent.pop(key)
    for name, wrong in WRONG_VALUES.items():
        if json.dumps(wrong) != json.dumps(value):
            yield name, lambda parent, key, wrong=wrong: parent.__setitem__(key, wrong)
    for name, change in WRONG_TEXTS.items() if isinstance(value, str) else ():
        yield name, lambda parent, key, change=change: parent.__setitem__(key, change(parent[key]))
    for name, change in WRONG_NAMES.items() if isinstance(path[-1], str) else ():
        yield name, lambda parent, key, change=change: parent.update({change(key): parent.pop(key)})


def mistyped(build, wanted=lambda path: True):
    """Yields "path: mistake" and a function like `build` that makes that mistake."""
    sample = build("sample")
    for path in filter(wanted, paths_in(sample)):
        for name, edit in mistakes_at(sample, path):
            yield (f"{'.'.join(map(str, path))}: {name}",
                   lambda tag, path=path, edit=edit: edited(build(tag), path, edit))
