"""sync_index.highlight marks what a query matches, and always returns sound HTML."""

import html
import random
import re

import psycopg2.errors
import pytest

STORY = (
    "Our office has an old laser printer in the hall. It has worked for years without any trouble "
    "at all, through three moves and a flood. This morning there was smoke over the paper tray. "
    "Nobody was hurt, and the rest of the building went on with its day. We need a replacement."
)


def make_domain(db, language="english"):
    db.run("CREATE TABLE notes (id int PRIMARY KEY, subject text, body text)")
    db.run("SELECT sync_index.create_domain('notes', language => %s)", language)
    db.run("SELECT sync_index.add_source('notes', 'notes', fields => '{subject,body}')")
    db.run("SELECT sync_index.build('notes')")


@pytest.fixture
def highlight(db):
    """Shows a mark as [brackets]."""
    make_domain(db)

    def call(query, document, options=""):
        sql = f"SELECT sync_index.highlight('notes', %s, %s{options and ', '}{options})"
        found = db.value(sql, query, document)
        return found and found.replace("<mark>", "[").replace("</mark>", "]")

    return call


def test_marks_what_the_query_matches(highlight):
    cases = [
        ("printers", "The [Printer] and [printers], printing"),
        ("the printer", "the [printer]"),
        ("the", "[The] theory"),
        ("runni*", "[Running] late, rung"),
        ("pritner~", "[printer] [pritners] planter"),
        ('"server down"', "server up, [servers, down]; down server"),
        ('"a a b"', "a [a a b] a b"),
        ('"big cat" "cat food" cat', "[big cat food]"),
        ('"server do*"', "[server down], server up, down"),
        ("cat -dog NOT fish", "[cat] dog fish"),
        ("cafe", "[Café] [cafe\u0301] [ＣＡＦＥ]"),
        ("C++", "[C++] C# C"),
        ("bob@acme.example", "[bob@acme.example] bob@other.example"),
        ("acme", "https://[acme].example/x"),
        ("東京", "私は[東京]に行く、京都"),
        ("東京 タワー", "[東京タワー]と東"),
        ("ไทย", "ภาษา[ไทย]ง่าย"),
        ("👍 ❤", "[👍🏽] [❤️] 🔥"),
        ("*", "nothing in particular"),
        ("", "nothing at all"),
    ]
    assert [(q, highlight(q, re.sub(r"[][]", "", marked))) for q, marked in cases] == cases


def test_options(highlight):
    assert highlight("pritner", "printer") == "printer"
    assert highlight("pritner", "printer", "fuzzy => true") == "[printer]"
    assert highlight("subject:cat dog", "cat dog") == "[cat] [dog]"
    assert highlight("subject:cat dog", "cat dog", "field => 'body'") == "cat [dog]"
    assert highlight("x", STORY * 9, "max_length => NULL") == STORY * 9
    assert highlight(None, "cat") == "cat"
    assert highlight("cat", "") == ""
    assert highlight("cat", None) is None


@pytest.mark.parametrize(
    "options, error",
    [
        ("max_length => 0", "max_length: 0"),
        ("max_fragments => 21", "max_fragments: 21"),
        ("field => 'title'", 'no field "title"'),
    ],
)
def test_a_bad_option_is_named(highlight, options, error):
    with pytest.raises(psycopg2.Error, match=error):
        highlight("cat", "cat", options)


def test_markup_stays_text(highlight):
    assert (
        highlight("script amp mark", """<script a="1" b='2'>&amp;</mark>""")
        == "&lt;[script] a=&quot;1&quot; b=&#39;2&#39;&gt;&amp;[amp];&lt;/[mark]&gt;"
    )


def test_fragments_show_the_most_of_the_query(highlight):
    def shown(query, options="max_length => 90"):
        return highlight(query, STORY, options)

    assert shown("nothing", "max_length => 20") == "Our office has an ..."
    assert shown("replacement", "max_length => 30") == "... day. We need a [replacement]."
    assert shown("smoke").startswith("... This morning there was [smoke] over")
    assert re.findall(r"\[(\w+)", shown("office smoke tray", "50, 1")) == ["smoke", "tray"]
    assert re.findall(r"\[(\w+)", shown("office^5 smoke tray", "50, 1")) == ["office"]
    assert re.fullmatch(
        r"Our \[office\].* \.\.\. .*\[smoke\].* \.\.\. .*\[replacement\]\.",
        shown("office smoke replacement"),
    )


def assert_sound(result, document, max_length):
    assert re.fullmatch(r"(?:[^<>]*<mark>[^<>]+</mark>)*[^<>]*", result)
    bare = re.sub("</?mark>", "", result)
    assert not re.search("[\"']|&(?!(amp|lt|gt|quot|#39);)", bare)
    fragments = [html.unescape(part) for part in re.split(r" ?\.\.\. ?", bare)]
    assert sum(map(len, fragments)) <= max_length
    assert re.search(".*".join(map(re.escape, fragments)), document, re.DOTALL)


def test_a_cut_at_any_length_is_valid_text(db):
    make_domain(db)
    document = "<b>Café</b> & cafe\u0301s 東京タワー 𠮷🔥 'q' " * 3
    for max_length in range(1, len(document) + 1):
        for query in "cafe", '"東京タワー 𠮷" b', "absent":
            sql = "SELECT sync_index.highlight('notes', %s, %s, %s)"
            result = db.value(sql, query, document, max_length)
            assert_sound(result, document, max_length)
            assert ("<mark>" in result) == (query != "absent")
            assert not re.search(r"\.\.\. \u0301", result)


def test_random_queries_and_documents_give_sound_html(db):
    make_domain(db)
    rng = random.Random(1)
    pieces = [*"cat dog the é \u0301 東 京 ไทย 🔥 < & \" ' ! ( ) - * ~ 1 c++ OR".split(), *"     \n"]
    cases = [
        (
            "".join(rng.choices(pieces, k=rng.randint(1, 12))),
            "".join(rng.choices(pieces, k=rng.randint(0, 200))),
            rng.choice([1, 2, 7, 40, 100, 200]),
        )
        for _ in range(4000)
    ]
    results = db.column(
        """SELECT sync_index.highlight('notes', query, document, length, 4, length %% 2 = 0)
           FROM unnest(%s, %s, %s) AS t(query, document, length)""",
        *map(list, zip(*cases)),
    )
    for result, (_, document, max_length) in zip(results, cases, strict=True):
        assert_sound(result, document, max_length)


def test_random_phrases_are_marked_exactly_where_they_stand(highlight):
    rng = random.Random(2)
    for _ in range(300):
        words = rng.choices("xyz", [8, 1, 1], k=120)
        starts = rng.sample(range(100), rng.randint(1, 12))
        phrases = [words[start : start + rng.choice([1, 2, 5, 20])] for start in starts]
        expected = {
            start + offset
            for phrase in phrases
            for start in range(len(words))
            if words[start : start + len(phrase)] == phrase
            for offset in range(len(phrase))
        }
        result = highlight(" ".join(f'"{" ".join(p)}"' for p in phrases), " ".join(words))
        masked = re.sub(r"\[(.*?)\]", lambda mark: mark[1].upper(), result).split()
        assert {place for place, word in enumerate(masked) if word.isupper()} == expected


def edit_distance(a, b):
    rows = [list(range(len(b) + 1))]
    for i in range(1, len(a) + 1):
        row = [i]
        for j in range(1, len(b) + 1):
            costs = [row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + (a[i - 1] != b[j - 1])]
            if i > 1 and j > 1 and a[i - 1] == b[j - 2] and a[i - 2] == b[j - 1]:
                costs.append(rows[-2][j - 2] + 1)
            row.append(min(costs))
        rows.append(row)
    return rows[-1][-1]


def test_typos_are_those_of_the_full_edit_distance(db):
    make_domain(db, "simple")
    rng = random.Random(3)
    words = sorted({"".join(rng.choices("abжщ", k=rng.randint(1, 7))) for _ in range(600)})
    for word in rng.sample(words, 40):
        distances = {other: edit_distance(word, other) for other in words}
        for edits in 1, 2:
            sql = "SELECT sync_index.highlight('notes', %s, %s, NULL)"
            marked = re.findall("<mark>(.*?)<", db.value(sql, f"{word}~{edits}", " ".join(words)))
            assert marked == [other for other in words if distances[other] <= edits]


def test_the_end_of_a_long_document_is_found(highlight):
    document = "x" * 100_000 + " filler words here." * 280_000 + " The last word"
    assert highlight('"last word"', document, "20") == "... here. The [last word]"


@pytest.mark.parametrize(
    "encoding, query, document, expected",
    [
        ("LATIN1", "cafe", "À la fin, un café serré", "... un <mark>café</mark> serré"),
        ("EUC_JP", "東京", "ある日の朝に私は東京へ行きました", "... 私は<mark>東京</mark>へ行きました"),
        ("SQL_ASCII", "cafe", "À la fin, un café serré", "... un <mark>café</mark> serré"),
    ],
)
def test_other_encodings(server, new_database, encoding, query, document, expected):
    with new_database(server, f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0") as db:
        make_domain(db)
        length = 10 if encoding == "EUC_JP" else 13
        sql = "SELECT sync_index.highlight('notes', %s, %s, %s)"
        assert db.value(sql, query, document, length) == expected
