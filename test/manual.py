"""Runs the SQL examples of a Markdown page, and checks the results that it shows."""

import difflib
import re

EXAMPLE = re.compile(
    r"^(?P<skip><!-- not run.*?-->\n)?```sql\n(?P<sql>.*?)^```\n"
    r"(?:\s*^```(?:text)?\n(?P<shown>.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)
SEPARATOR = "-- next example --"


def examples(page):
    return [found for found in EXAMPLE.finditer(page.read_text()) if not found["skip"]]


def significant_lines(output):
    """psql's output without its padding, rules, row counts and positions in the script."""
    output = re.sub(r"^psql:<stdin>:\d+: ", "", output, flags=re.MULTILINE)
    lines = (" ".join(line.split()) for line in output.splitlines())
    return [line for line in lines if not re.fullmatch(r"[-+]*|\(\d+ rows?\)", line)]


def matches(shown, printed):
    pattern = ".*".join(map(re.escape, "\n".join(shown).split("...")))
    return re.fullmatch(pattern, "\n".join(printed), re.DOTALL)


def run_examples(server, blocks):
    """Returns what psql prints for each block. All run in one session, in a new database."""
    script = "".join(f"{block}\n\\echo '{SEPARATOR}'\n" for block in blocks)
    if not re.search(r"CREATE EXTENSION (IF NOT EXISTS )?sync_index", script):
        script = "CREATE EXTENSION sync_index;\n" + script
    server.run("createdb", "manual")
    psql = 'cd "$0" && psql --no-psqlrc --quiet --file=- manual 2>&1'  # examples write files
    return server.run("sh", "-c", psql, server.folder, stdin=script).split(SEPARATOR)[:-1]


def check_page(server, page):
    found = examples(page)
    outputs = run_examples(server, [example["sql"] for example in found])
    for example, output in zip(found, outputs, strict=True):
        if example["shown"] is None or "ERROR:" not in example["shown"]:
            assert "ERROR:" not in output, f"{example['sql']}\n{output}"
        if example["shown"] is not None:
            shown, printed = significant_lines(example["shown"]), significant_lines(output)
            difference = difflib.unified_diff(shown, printed, "shown", "printed", lineterm="")
            assert matches(shown, printed), "\n".join([example["sql"], *difference, output])
