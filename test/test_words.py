"""How text becomes terms: fixed cases, and seeded comparisons with a plain model of the rules."""

import random
import re
import unicodedata

import pytest

# One of each kind of character that the rules tell apart.
ASCII_PIECES = [*"abZC019..++##  \n-_'@/*", "word", "Running", "1.2", "c++", "x" * 61, " " * 61]
WIDE_PIECES = [
    *"éßİıøｃ＋＃．１²½™ǅ’—…东京タワーｶ서울กาไทยकЙїёΣς٣ש🔥❤🇩𠮷𝐀ﷺ",
    *"\u0301\u0308\u00ad\u200b\u200d\u3099\uff9e\u0e48\u093f\u0640\ufe0f\u1161\u3000\U000e0100",
]
ASCII_WORD = re.compile(r"[a-z](?:\+\+|#(?![a-z]))|(?:[a-z]|\d(?:\.(?=\d))?)+")


def terms(db, text, language="english"):
    return db.run("SELECT * FROM sync_index.terms(%s, %s)", text, language)


def words(db, text):
    return [word for _, word in dict.fromkeys(row[:2] for row in terms(db, text, "simple"))]


def share_a_term(db, language, *texts):
    return bool(set.intersection(*({row.term for row in terms(db, t, language)} for t in texts)))


def random_texts(seed, pieces, count=1500):
    rng = random.Random(seed)
    return ["".join(rng.choices(pieces, k=rng.choice([2, 8, 60]))) for _ in range(count)]


def analyses(db, texts, language="simple", shown="word"):
    return db.column(
        f"""SELECT ARRAY(SELECT {shown} FROM sync_index.terms(document, %s))
            FROM unnest(%s) WITH ORDINALITY AS t(document, n) ORDER BY n""",
        language,
        texts,
    )


def assert_same(found, expected, inputs=None):
    """Shows only the first difference, as pytest takes minutes to compare long lists."""
    for number, (left, right) in enumerate(zip(found, expected)):
        assert left == right, ascii(inputs[number] if inputs else number)
    assert len(found) == len(expected)


def test_words_as_people_write_them(db):
    cases = {
        "C++, C# and C; g++ C++11 page#top i+1": "c++ c# and c g++ c++ 11 page top i 1",
        "v1.2.3 3.14. 10.0.0.1 end.Start 1,000": "v1.2.3 3.14 10.0.0.1 end start 1 000",
        "bob@acme.example https://acme.example/x": "bob acme example https acme example x",
        "don't don’t donʼt e-mail max_wal_size": "don t don t don t e mail max wal size",
        "Café cafe\u0301 ＣＡＦＥ ﬁsh hy\u00adphen": "cafe cafe cafe fish hyphen",
        "Straße İzmir ıslak Łódź Ærø œuf Việt": "strasse izmir islak lodz aero oeuf viet",
        "Ｃ＋＋ ｖ１．２ m² ٣ Acme™ 6½": "c++ v1.2 m2 3 acme 6 1⁄2",
        "ΟΔΌΣ οδος Ёлка йод Київ за\u0301мок": "οδοσ οδοσ елка йод київ замок",
        "שָׁלוֹם مُحَمَّد أحمد": "שלום محمد احمد",
        "हिन्दी किताब ข้าว ขาว": "हिन्दी किताब ข้าว ขาว",
        "ภาษาไทยง่ายมาก": "ภาษา ไทย ง่าย มาก",
        "東京に iPhoneを": "東 東京 京 京に に iphone を",
        "ガス カス ｶﾞｽ": "ガ ガス ス カ カス ス ガ ガス ス",
        unicodedata.normalize("NFD", "서울"): "서 서울 울",
        "hot🔥❤️👍🏽 1️⃣": "hot 🔥 ❤ 👍 1",
        " \u0301 \u200d -- … ": "",
    }
    assert {text: " ".join(words(db, text)) for text in cases} == cases


def test_every_word_is_indexed_with_its_position(db):
    assert terms(db, "The printers aren't running") == [
        (1, "the", "the", True),
        (2, "printers", "printer", False),
        (3, "aren", "aren", False),
        (4, "t", "t", True),
        (5, "running", "run", False),
    ]
    assert terms(db, "") == terms(db, None) == []


def test_ascii_words_follow_the_model_on_both_paths(db):
    texts = random_texts(1, ASCII_PIECES)
    expected = [[w for w in ASCII_WORD.findall(text.lower()) if len(w) < 255] for text in texts]
    for vectorize in ("on", "off"):
        db.run(f"SET sync_index.vectorize = {vectorize}")
        assert_same(
            [[w for w in ws if len(w) < 255] for ws in analyses(db, texts)], expected, texts
        )


def test_the_vector_path_equals_the_portable_one(db):
    texts = random_texts(2, ASCII_PIECES * 3 + WIDE_PIECES)
    vector = analyses(db, texts, "english", "terms::text")
    db.run("SET sync_index.vectorize = off")
    assert_same(analyses(db, texts, "english", "terms::text"), vector, texts)


def test_icu_gives_wide_text_the_terms_of_its_ascii_twin(db):
    texts = random_texts(3, [piece for piece in ASCII_PIECES if len(piece) < 60])
    wide = [text.translate({code: code + 0xFEE0 for code in range(33, 127)}) for text in texts]
    among_accents = [text.replace(" ", " é\u00a0") for text in texts]
    expected = analyses(db, texts, "english", "term")
    assert_same(analyses(db, wide, "english", "term"), expected, wide)
    found = analyses(db, among_accents, "english", "term")
    assert_same([[term for term in some if term != "e"] for some in found], expected, among_accents)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_normal_forms_give_the_same_terms(db, form):
    pieces = [piece for piece in ASCII_PIECES + WIDE_PIECES if len(piece) < 60]
    texts = random_texts(4, [*pieces, "ệ", "ガ", "각", "й", "ΐ", "≠"])
    normal = [unicodedata.normalize(form, text) for text in texts]
    expected = analyses(db, texts, "french", "terms::text")
    assert_same(analyses(db, normal, "french", "terms::text"), expected, texts)


def test_any_character_gives_sound_terms(db):
    sound, count = db.row(
        """SELECT bool_and(octet_length(word) BETWEEN 1 AND 255 AND word <> '?'
                           AND octet_length(term) BETWEEN 1 AND 255), count(*)
           FROM (SELECT string_agg(chr(code), ' ') FROM generate_series(1, 131071) AS code
                 WHERE code NOT BETWEEN 55296 AND 57343) AS t(document),
                sync_index.terms(document)"""
    )
    assert sound and count > 60_000


def test_huge_words_stay_short_and_apart(db):
    long_words = ["x" * 300 + "a", "x" * 300 + "b", "é" * 100_000, "ﷺ" * 400]
    found = words(db, " ".join([*long_words, "a" + "\u0301\u0323" * 500_000, "end"]))
    assert len(set(found)) == 6 and found[-2:] == ["a", "end"]
    assert max(len(word.encode()) for word in found) == 255


def test_long_runs_without_spaces_lose_nothing(db):
    assert_same(words(db, "ภาษาไทยง่ายมาก" * 2000), ["ภาษา", "ไทย", "ง่าย", "มาก"] * 2000)
    assert terms(db, "東京" * 5000)[-2:] == [(9999, "東京", "東京", False), (10000, "京", "京", False)]


INFLECTIONS = {
    "arabic": "الكتاب كتاب",
    "armenian": "գրքերում գրքեր",
    "basque": "etxeak etxeetan",
    "catalan": "ràpides ràpid",
    "danish": "bøgerne bøger",
    "dutch": "boeken boek",
    "english": "printed printing",
    "estonian": "raamatud raamatuga",
    "finnish": "pöydällä pöydältä",
    "french": "aimées aimer",
    "german": "Häuser Haus",
    "greek": "ΆΝΘΡΩΠΟΣ ανθρώπων",
    "hindi": "किताबें किताब",
    "hungarian": "könyvek könyvből",
    "indonesian": "bukunya buku",
    "irish": "bhfuinneog fuinneog",
    "italian": "libri libro",
    "lithuanian": "knygų knyga",
    "nepali": "किताबहरू किताब",
    "norwegian": "bøkene bøker",
    "portuguese": "informação informações",
    "romanian": "cărţile cărţilor",
    "russian": "КНИГАМИ книга",
    "serbian": "књигама knjiga",
    "spanish": "canciones canción",
    "swedish": "böckerna böcker",
    "tamil": "புத்தகங்கள் புத்தகம்",
    "turkish": "kitapları kitap",
    "yiddish": "קינדער קינד",
}


def without_accents(word):
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return plain.translate(str.maketrans("øı", "oi"))


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_every_language_stems_with_or_without_accents(server, new_database, locale):
    with new_database(server, f"ENCODING UTF8 LOCALE '{locale}' TEMPLATE template0") as db:
        wrong = []
        for language in db.column("SELECT cfgname FROM pg_ts_config WHERE cfgname <> 'simple'"):
            first, second = INFLECTIONS[language].split()
            for pair in (first, second), (first, without_accents(first)):
                if not share_a_term(db, language, *pair):
                    wrong.append((language, *pair))
        assert wrong == []
        assert [row.is_stop_word for row in terms(db, "FÜR Tür", "german")] == [True, False]


@pytest.mark.parametrize(
    "encoding, language, text",
    [
        ("LATIN1", "french", "Les CAFÉS étaient fermés à 5 µm, ÿ ½"),
        ("WIN1251", "russian", "Книгами и Ёлками"),
        ("EUC_JP", "english", "東京タワーの Ｐｒｉｎｔｅｒｓ ｶﾞｲﾄﾞ"),
        ("SQL_ASCII", "german", "Häuser für 東京"),
    ],
)
def test_other_encodings_give_the_same_terms(db, new_database, encoding, language, text):
    text *= 300  # longer than one step of conversion
    with new_database(db.server, f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0") as other:
        expected = terms(db, text, language)
        if encoding == "LATIN1":  # which can show neither a Greek mu nor a fraction slash
            expected = [
                (position, *(re.sub("[μ⁄]", "?", s) for s in (word, term)), is_stop_word)
                for position, word, term, is_stop_word in expected
            ]
        assert_same(terms(other, text, language), expected)


@pytest.mark.parametrize(
    "encoding, stray",
    [("SQL_ASCII", r"\xff\xe2\x82"), ("WIN1252", r"\x81"), ("EUC_JP", r"\xf5\xa1")],
)
def test_bytes_with_no_character_separate_words(server, new_database, encoding, stray):
    with new_database(server, f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0") as db:
        query = f"SELECT term FROM sync_index.terms(E'cats{stray}running{stray}')"
        assert db.column(query) == ["cat", "run"]


def test_random_bytes_give_valid_terms(server, new_database):
    rng = random.Random(5)
    pieces = [piece.encode() for piece in ASCII_PIECES + WIDE_PIECES]
    pieces += [piece[:-1] for piece in pieces] + [b"\x80", b"\xff", b"\xed\xa0\x80", b"\xc0\xaf"]
    texts = [b"".join(rng.choices(pieces, k=40)) for _ in range(400)]
    sql = """SELECT terms::text || sync_index.explain_query(document)
             FROM unnest(%s) AS bytes, convert_from(bytes, 'SQL_ASCII') AS document,
                  sync_index.terms(document)"""
    with new_database(server, "ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0") as db:
        vector = db.column(sql, texts)  # the server refuses to send invalid UTF-8
        db.run("SET sync_index.vectorize = off")
        assert_same(db.column(sql, texts), vector)


def test_dictionaries_are_chained_as_postgresql_chains_them(db):
    db.run(
        """CREATE TEXT SEARCH DICTIONARY same (TEMPLATE = synonym, SYNONYMS = synonym_sample);
           CREATE TEXT SEARCH DICTIONARY phrases
               (TEMPLATE = thesaurus, DICTFILE = thesaurus_sample, DICTIONARY = english_stem);
           CREATE TEXT SEARCH DICTIONARY spelling
               (TEMPLATE = ispell, DICTFILE = ispell_sample, AFFFILE = ispell_sample);
           CREATE TEXT SEARCH CONFIGURATION mine (COPY = english)"""
    )
    text = "Postgres supernovae booking cats 42"
    assert [row.term for row in terms(db, text, "mine")] == "postgr supernova book cat 42".split()
    db.run(
        """ALTER TEXT SEARCH CONFIGURATION mine
               ALTER MAPPING FOR asciiword WITH same, phrases, spelling;
           ALTER TEXT SEARCH CONFIGURATION mine DROP MAPPING FOR uint"""
    )
    assert [(row.position, row.term) for row in terms(db, text, "mine")] == [
        (1, "pgsql"),
        (2, "sn"),
        (3, "booking"),
        (3, "book"),
        (4, "cats"),
        (5, "42"),
    ]


def test_a_changed_dictionary_reaches_other_sessions(db, connect):
    db.run(
        """CREATE TEXT SEARCH DICTIONARY stem (TEMPLATE = snowball, LANGUAGE = english);
           CREATE TEXT SEARCH CONFIGURATION mine (COPY = english);
           ALTER TEXT SEARCH CONFIGURATION mine ALTER MAPPING FOR asciiword WITH stem"""
    )
    assert not terms(db, "the", "mine")[0].is_stop_word
    with connect() as other:
        other.run("ALTER TEXT SEARCH DICTIONARY stem (STOPWORDS = english)")
    assert terms(db, "the", "mine")[0].is_stop_word
