"""Longer sources, made by repeating the work of a shipped kernel."""

import re

DECLARATION = re.compile(r"\b(?:let|var) ([\w, ]+?)(?::| =)")


def lengthened(text: str, copies: int) -> str:
    """Each copy of the `parallel`'s body has its own variables and output, so none is dead."""
    parts = re.fullmatch(
        r"(.*)out (\w+)(: T\[.*?\])(.*?parallel .*?\{\n)(.*)(    \}\n\}\n)", text, re.S
    )
    if not parts:
        raise ValueError("the kernel must have one output and end with its only `parallel`")
    start, output, output_type, middle, body, end = parts.groups()
    names = [output, *", ".join(DECLARATION.findall(body)).split(", ")]
    own_name = re.compile(rf"\b({'|'.join(names)})\b")
    outputs = ", ".join(f"out {output}_{copy}{output_type}" for copy in range(copies))
    bodies = "".join(own_name.sub(rf"\1_{copy}", body) for copy in range(copies))
    return start + outputs + middle + bodies + end
