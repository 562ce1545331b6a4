"""A plain reference for searches: whole documents, scored one by one as docs/format.md says."""

import math
from collections import namedtuple

K1, B = 1.2, 0.75
TYPO_WEIGHT, EDIT_PENALTY = 0.5, 4

# `words` has a (word, term) for each position. Weights are in hundredths.
Span = namedtuple("Span", "field weight words")
Document = namedtuple("Document", "source key spans values")

# `kind` is term, prefix or typo. A leaf with several words is a phrase.
Word = namedtuple("Word", "kind word term edits")
Leaf = namedtuple("Leaf", "words field boost")
Group = namedtuple("Group", "required optional excluded")


def render(query):
    if isinstance(query, Group):
        signs = zip(["+", "", "-"], query)
        return "(" + " ".join(sign + render(part) for sign, parts in signs for part in parts) + ")"
    marks = {"term": "", "prefix": "*", "typo": "~{}"}
    text = " ".join(word.word + marks[word.kind].format(word.edits) for word in query.words)
    text = f'"{text}"' if len(query.words) > 1 else text
    text = (f"{query.field}:" if query.field else "") + f"{text}^{query.boost}"
    return f"({text})" if len(query.words) > 1 else text  # a bare phrase would be required


def edit_distance(a, b):
    rows = [list(range(len(b) + 1))]
    for i, x in enumerate(a, 1):
        row = [i]
        for j, y in enumerate(b, 1):
            row.append(min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (x != y)))
            if i > 1 and j > 1 and x == b[j - 2] and y == a[i - 2]:
                row[-1] = min(row[-1], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]


def length_of(document):
    """The weighted number of words, cut to 11 significant bits."""
    mantissa, exponent = math.frexp(sum(s.weight * len(s.words) for s in document.spans) / 100)
    return math.ldexp(math.floor(mantissa * 2048), exponent - 11)


class Model:
    """`documents` are what the caller sees. The mean length is always that of `stored`."""

    def __init__(self, documents, stored):
        self.documents = documents
        self.mean_length = sum(map(length_of, stored)) / len(stored)
        self.vocabulary = {pair for d in stored for span in d.spans for pair in span.words}

    def _fits(self, word):
        if word.kind == "prefix":
            return {pair for pair in self.vocabulary if pair[0].startswith(word.word)}
        exact = {pair for pair in self.vocabulary if pair[1] == word.term}
        if word.kind == "term":
            return exact
        return exact | {p for p in self.vocabulary if edit_distance(p[0], word.word) <= word.edits}

    def _rarity(self, fits):
        count = sum(any(not fits.isdisjoint(s.words) for s in d.spans) for d in self.documents)
        return math.log(1 + (len(self.documents) - count + 0.5) / (count + 0.5))

    @staticmethod
    def _frequency(document, fits, field):
        return sum(
            span.weight
            for span in document.spans
            if field in (None, span.field)
            for start in range(len(span.words) - len(fits) + 1)
            if span.words[start] in fits[0]
            and all(span.words[start + i] in fit for i, fit in enumerate(fits))
        )

    def _saturation(self, document, frequency):
        damping = K1 * (1 - B + B * length_of(document) / self.mean_length)
        return (K1 + 1) * frequency / (frequency + 100 * damping)

    def _score_words(self, leaf):
        fits = [self._fits(word) for word in leaf.words]
        weight = leaf.boost * sum(map(self._rarity, fits))
        return {
            number: weight * self._saturation(document, frequency)
            for number, document in enumerate(self.documents)
            if (frequency := self._frequency(document, fits, leaf.field))
        }

    def _score_typo(self, leaf):
        (word,) = leaf.words
        exact = self._score_words(leaf._replace(words=[word._replace(kind="term")]))
        fits = self._fits(word)
        weight = leaf.boost * TYPO_WEIGHT * self._rarity(fits)
        near = {pair for pair in fits if edit_distance(pair[0], word.word) <= 1}
        scores = {number: score + weight * (K1 + 1) for number, score in exact.items()}
        for number, document in enumerate(self.documents):
            frequency = self._frequency(document, [near], leaf.field) + sum(
                math.ceil(self._frequency(document, [far], leaf.field) / EDIT_PENALTY)
                for far in ({p for p in fits - near if p[1] == t} for t in {p[1] for p in fits})
                if far
            )
            if frequency and number not in exact:
                scores[number] = weight * self._saturation(document, frequency)
        return scores

    def _score(self, query):
        if isinstance(query, Leaf):
            is_typo = query.words[0].kind == "typo"
            return self._score_typo(query) if is_typo else self._score_words(query)
        required, optional, excluded = ([self._score(part) for part in parts] for parts in query)
        found = set.intersection(*map(set, required)) if required else set().union(*optional)
        return {
            number: sum(scores.get(number, 0) for scores in required + optional)
            for number in found.difference(*excluded)
        }

    def search(self, query, condition=None):
        """Returns (document, score) for each hit."""
        hits = [(self.documents[number], score) for number, score in self._score(query).items()]
        return [hit for hit in hits if passes_filter(hit[0], condition or {})]

    def suggest(self, prefix, top):
        counts = {}
        for document in self.documents:
            for word in {pair[0] for span in document.spans for pair in span.words}:
                counts[word] = counts.get(word, 0) + 1
        found = [(word, count) for word, count in counts.items() if word.startswith(prefix)]
        return sorted(found, key=lambda item: (-item[1], item[0]))[:top]


COMPARISONS = {
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
}


def passes(values, condition):
    if condition is None:
        return not values
    if isinstance(condition, list):
        return any(passes(values, item) for item in condition)
    if not isinstance(condition, dict):
        return condition in values
    bounds = [(COMPARISONS[name], bound) for name, bound in condition.items() if name != "not"]
    in_range = any(all(compare(value, bound) for compare, bound in bounds) for value in values)
    return (in_range or not bounds) and not (
        "not" in condition and passes(values, condition["not"])
    )


def passes_filter(document, condition):
    return all(passes(document.values.get(name, []), part) for name, part in condition.items())
