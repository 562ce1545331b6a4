"""What query text means, as explain_query shows it."""

import random

import psycopg2.errors
import pytest

PIECES = [
    *"""( ) " “ ” + - * ~ ~2 ^ ^2 ^0 ^1e9 : . , / @ ' \\ # é 東 京 서울 ไทย 🔥 \u0301""".split(),
    *"AND OR NOT the cat dogs 12 c++ e-mail http://x".split(),
    *[" "] * 12,
]


def assert_meanings(db, cases, options=""):
    sql = f"SELECT sync_index.explain_query(%s{options})"
    assert {text: db.value(sql, text) for text in cases} == cases


def test_words_signs_and_phrases(db):
    assert_meanings(
        db,
        {
            "Printers on fire": "printer fire",
            'cat +dog -fish "big birds"': '+dog +"big bird" cat -fish',
            "“server down” -„cat dog“ «fish»": '+"server down" +fish -"cat dog"',
            "cat cats CAT dog": "cat^3 dog",
            '"cat dog" "cats dogs"': '"cat dog"^2',
            "cat - dog --force": "cat dog forc",
            "-cat": "",
            "NOT cat": "",
            "* -cat": "* -cat",
            "cat * dog": "cat dog",
            "*": "*",
            "résumé": "resume|resum",
        },
    )


def test_a_bare_stop_word_needs_to_be_alone(db):
    assert_meanings(
        db,
        {
            "the cat": "cat",
            "IT": "it",
            "the who": "the who",
            "(the who) cat": "cat",
            "the -cat": "the -cat",
            '"the cat" the': '"the cat"',
            "+the cat": "+the cat",
            "the^2 cat": "the^2 cat",
            "the* cat": "the* cat",
            "IT OR finance": "it financ",
        },
    )


def test_suffixes(db):
    assert_meanings(
        db,
        {
            "Runni* cat**, dog": "runni* cat* dog",
            '"server do*" "cat d"*': '+"server do*" +"cat d*"',
            "ab~ cat~ printer~ ab~1 cat~0 dog~7": "ab cat~1 printer~2 ab~1 cat dog~2",
            'cat^2 dog^0.5 "a b"^3 (fish bird^2)^2': '+"a b"^3 cat^2 dog^0.5 fish^2 bird^4',
            "cat~^2 dog*^3": "cat~1^2 dog*^3",
            "cat^0 dog^99999999999999999999999999999999999999999": "cat^0.001 dog^1000",
            '"cat dog"~3': '"cat dog"',
            "~5 cat^ ^": "5 cat",
        },
    )


def test_operators(db):
    assert_meanings(
        db,
        {
            "cat AND dog": "+cat +dog",
            "cat and dog or fish": "cat dog fish",
            "cat AND dog fish": "+cat +dog fish",
            "cat AND dog OR fish AND bird": "(+cat +dog) (+fish +bird)",
            "cat AND (dog OR fish)": "+cat +(dog fish)",
            "cat dog NOT fish": "cat dog -fish",
            "cat AND NOT (dog OR fish)": "+cat -dog -fish",
            "cat NOT dog OR fish": "(+cat -dog) fish",
            "cat OR NOT dog": "cat (+* -dog)",
            "cat (NOT dog)": "cat -dog",
            "cat -(-dog)": "+dog cat",
            '"cat dog" OR fish': '"cat dog" fish',
            "OR": "or",
            "AND cat OR": "cat",
            "cat OR OR dog": "cat or dog",
        },
    )


def test_match_all(db):
    assert_meanings(
        db,
        {
            "the cat dog -fish": "+cat +dog -fish",
            "cat dog OR fish": "+cat +(dog fish)",
            "(cat dog) OR fish": "(+cat +dog) fish",
            "Ann's dog": "+ann +dog",
            "東京に行く": '+東京 +に +行く "東京 京に"^0.25 "に行 行く"^0.25',
        },
        ", match => 'all'",
    )


def test_fuzzy_spares_what_must_be_exact(db):
    assert_meanings(
        db,
        {
            'printer +cat -dog -(fish) "big bird"': '+cat~1 +"big bird" printer~2 -dog -fish',
            "the pri* 2024 v1.2.3 C++ cat~0 東京": "pri* 2024 1.2.3 c++ cat 東京",
        },
        ", fuzzy => true",
    )


def test_words_with_punctuation_in_them(db):
    assert_meanings(
        db,
        {
            "bob-jones@acme.example": '"bob jone acm exampl"',
            "https://acme.example/x?y=z": '"https acm exampl x y z"',
            "max_wal_size 2024-01-15 1,000": '"max wal size" "2024 01 15" "1 000"',
            "ABC-123 x-ray": '"abc 123" abc123 "x ray" xray',
            "wi-fi": 'wi fi "wi fi"^0.25 wifi',
            "-wi-fi cat": 'cat -"wi fi"',
            "U.S.A.": '"u s a" usa',
            "O’Brien": "brien",
            "C++ C# C +v1.2.3": "+1.2.3 c++ c# c",
            "bob@acm*": '"bob acm*"',
            "内核": "内核",
            "東京*": "東京",
            '"東京タワー"': '"東京 京タ タワ ワー"',
            "서울에서": "서울 울에 에서",
        },
    )


def test_stray_syntax_is_ignored(db):
    assert_meanings(
        db,
        {
            "Ann <a@b.example>": 'ann "a b exampl"',
            **dict.fromkeys(["", " ", "(", ")", "()", '"', '""', "“”", "-", "+", ":", "~"], ""),
            "a:": "a",
            '"cat dog': "cat dog",
            '27" screen 24" screen': "27 screen^2 24",
            "(cat AND (dog": "+cat +dog",
            "cat) dog": "cat dog",
            '"big"-ish': "+big ish",
        },
    )


@pytest.mark.parametrize(
    "within, past, what",
    [
        ("x" * 262_144, "x" * 262_145, "bytes"),
        (" ".join(map(str, range(4096))), "cat " * 4097, "words"),
        ("東" * 4096, "東" * 4097, "words"),
        ("(cat -" * 64, "(" * 200_000, "levels of parentheses"),
        ("cat* dog~ " * 128, "cat* " * 257, "prefixes and words with typos"),
    ],
    ids=["bytes", "words", "characters", "depth", "patterns"],
)
def test_limits(db, within, past, what):
    db.run("SET log_min_error_statement = panic")
    assert db.value("SELECT sync_index.explain_query(%s)", within)
    with pytest.raises(psycopg2.errors.ProgramLimitExceeded, match=f"too many {what}"):
        db.run("SELECT sync_index.explain_query(%s)", past)


def test_long_runs_of_syntax_are_harmless(db):
    for piece in ["NOT ", "AND ", "-", "+ ", '"', "()", ")", "^1", "~", "1.", ".", "- -"]:
        query = "dog" + piece * (200_000 // len(piece)) + " cat"
        if piece == "AND ":
            query = query[-16_000:]  # idle operators are words
        assert "cat" in db.value("SELECT sync_index.explain_query(%s)", query)


def test_a_bad_match_is_named(db):
    with pytest.raises(psycopg2.errors.InvalidParameterValue, match='match: "most"'):
        db.run("SELECT sync_index.explain_query('cat', match => 'most')")


@pytest.mark.parametrize("options", ["match => 'any'", "match => 'all', fuzzy => true"])
def test_no_text_is_a_syntax_error(db, options):
    rng = random.Random(options)
    texts = ["".join(rng.choices(PIECES, k=rng.randint(1, 40))) for _ in range(20_000)]
    meanings = db.column(f"SELECT sync_index.explain_query(unnest(%s), {options})", texts)
    for text, meaning in zip(texts, meanings, strict=True):
        assert meaning.count("(") == meaning.count(")"), text
        assert not any(flaw in meaning for flaw in ("()", "(-", "inf", "nan", "^0 ")), text
        assert not meaning.startswith("-"), text
