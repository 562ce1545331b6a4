"""`make demo` runs to its end, and shows what it says it does."""

import subprocess

from throwaway import CHECKOUT


def test_the_demo():
    output = subprocess.check_output([CHECKOUT / "demo/run"], stdin=subprocess.DEVNULL, text=True)
    lines = [" ".join(line.split()) for line in output.splitlines()]

    def shown_under(heading):
        return [lines[number + 2] for number, line in enumerate(lines) if line == heading]

    assert shown_under("read | inserted | updated | unchanged | deleted") == ["3 | 1 | 1 | 1 | 1"]
    garbage, _, quokka = shown_under("title | score")[:3]
    assert "garbage collect" in garbage and quokka.startswith("quokka sort")
    assert shown_under("hits") == ["0", "2"]
    read, updated = shown_under("read | updated")[1].split(" | ")
    assert 0 < int(read) == int(updated) < 1000
    assert shown_under("problems") == ["0"]
