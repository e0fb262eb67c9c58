"""Puts each code block of a page into the file that its first line names, under the working directory."""

import re
import sys
from pathlib import Path

blocks = re.findall(r"```(?:rust\n//|toml\n#) (\S+)\n(.*?)```", Path(sys.argv[1]).read_text(), re.DOTALL)
assert len(blocks) == 16, "an encoder is a config, and each of the five others takes a file, a line and a config"
for name, code in blocks:
    file = Path(name)
    if code.startswith("registry!"):
        (old,) = re.findall(r"^registry!\(.*\n", file.read_text(), re.MULTILINE)
        assert re.fullmatch(re.escape(old.removesuffix("]);\n")) + r"(, )?\w+\]\);\n", code), f"{name} now has {old}"
        file.write_text(file.read_text().replace(old, code))
    else:
        assert not file.exists(), name
        file.write_text(code)
