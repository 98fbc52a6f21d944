"""Recognising the columns that identify people or accounts, which must stay out of a spec.

A column is judged by its values' form and by its name together, as a customer's number and a
product's code may look alike. How often each value occurs proves little, since a table may have
many rows for each person.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bin2sql.counts.personal_values import personal_form
from bin2sql.counts.tally import Counts
from bin2sql.fitting import personal_words as words
from bin2sql.spec.records import FEW_CATEGORIES

_SAMPLED = 200
_MANY_VALUES = 20
_FEWEST_NAMES = 3
_STRAY_SHARE = 0.05  # of the rows. Personal values in fewer are withheld, and their column stays
# Products, shops and versions have values of these forms too.
_SHARED_FORMS = ("UUIDs", "IBANs", "IP addresses", "phone numbers", "users' handles")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")
_DIGITS_AND_MARKS = re.compile(r"\+?[\d ()./-]+")
_EXTENSION = re.compile(r"(?i)\s*(x|ext\.?)\s*\d+$")
_NATIONAL_PHONE = re.compile(r".*\(\d+\).*|0[1-9].*")  # with an area code in brackets, or a zero
_DATE = re.compile(r"(\d\d?[./-]\d\d?[./-](19|20)\d\d|(19|20)\d\d[./-]\d\d?[./-]\d\d?)($|[ T])")
_FRACTION_OR_RANGE = re.compile(r"^\d+[.,]\d+$|^\d{4}[/-]\d\d$| - | to |, ")
_HASH = re.compile(r"(?i)(?=.*[a-f])[\da-f]{24,}")
_PREFIXED_CODE = re.compile(r"([A-Za-z]+)[ _#-]?\d+")
# One such value proves nothing, as "4 wheel drive" shows.
_LIKE_AN_ADDRESS = re.compile(
    r"(?is)\d+[a-z]?,? [a-z].*(\b(drive|dr|way|court|ct|place|pl|close|terrace|circle|crescent"
    r"|square|parkway|highway|trail|apt|suite|flat)\b|, [a-z]{2} \d{5})"
)
_TITLED_NAME = re.compile(r"(?i)(^|, )(mr|mrs|ms|miss|dr)\.? \w")


@dataclass(frozen=True)
class _Heading:
    """A column's name as what it is about and a closing word: `cust_no` is `cust` and `no`."""

    subject: str
    closing: str
    is_bare: bool  # no word stands before the subject

    @classmethod
    def of(cls, name: str) -> Self:
        parts = words_of(name) or [""]
        while len(parts) > 1 and parts[-1] in words.QUALIFIERS:
            parts.pop()
        parts[-1:] = _parted(parts[-1])
        closing = ""
        while parts and parts[-1] in words.CLOSINGS:
            last = parts.pop()
            closing = closing or last
        if not closing and "id" in parts[:-1]:  # as in id_client
            closing = "id"
        # Two words may be one term, as in post_code, social_security and name_first.
        last_two = parts[-2:]
        for term in (
            "".join(last_two) + closing,
            "".join(parts[-1:]) + closing,
            "".join(last_two),
            "".join(last_two[::-1]),
        ):
            if term in words.SUBJECTS:
                return cls(term, closing, len(parts) <= 1)
        return cls(parts[-1] if parts else "", closing, len(parts) <= 1)


def words_of(name: str) -> list[str]:
    """A name's words, in lower case and without accents.

    >>> words_of("DateOfBirth_2")
    ['date', 'of', 'birth']
    """
    return [word.lower() for word in _WORD.findall(_without_accents(name))]


def _parted(word: str) -> list[str]:
    """A word such as `clientnum` as its subject and its closing word."""
    for closing in words.CLOSINGS:
        if word.endswith(closing) and word.removesuffix(closing) in words.SUBJECTS:
            return [word.removesuffix(closing), closing]
    return [word]


def personal_details(counts: Counts) -> str | None:
    """What a column holds, such as "phone numbers", if it identifies people or accounts."""
    step = len(counts) // _SAMPLED + 1
    texts = _as_texts(counts, step)
    if not texts or _mostly(_DATE.match, texts):
        return None
    heading = _Heading.of(counts.name)
    is_impersonal = heading.subject in words.IMPERSONAL
    form = _usual_form(counts, texts, step)
    if form and not (is_impersonal and form in _SHARED_FORMS):
        return form
    if is_impersonal:
        return None
    if _are_phone_numbers(heading, texts):
        return "phone numbers"
    if counts.type == "text" and _are_names(heading, texts):
        return "people's names"
    if counts.type == "text" and _are_addresses(heading, texts):
        return "addresses"
    if _is_named_as_id(heading, counts, texts) or _look_issued(counts, texts):
        return "ids of people or accounts"
    return None


def _as_texts(counts: Counts, step: int) -> list[str]:
    """Every `step`th value as text, or none if the column holds neither text nor whole numbers."""
    values = counts.values[::step].tolist()
    if counts.type == "text":
        return [value.strip() for value in values]
    # Integers with gaps are floats in pandas, and stay so if they are long or counted in ranges.
    if counts.type in ("integer", "number") and all(value % 1 == 0 for value in values):
        return [str(int(value)) for value in values]
    return []


def _usual_form(counts: Counts, texts: Sequence[str], step: int) -> str | None:
    """The commonest personal form, if there are too many such values to withhold them singly."""
    forms = [personal_form(text) for text in texts]
    is_personal = [form is not None for form in forms]
    share_of_rows = np.average(is_personal, weights=counts.tally.rows.sum(axis=0)[::step])
    if np.mean(is_personal) < 0.5 or share_of_rows < _STRAY_SHARE:
        to_be_listed = counts.values[counts.listable()] if counts.type == "text" else ()
        forms = [personal_form(text) for text in to_be_listed]
    tally = Counter(filter(None, forms))
    return max(tally, key=tally.__getitem__, default=None)


def _mostly(test: Callable[[str], object], texts: Sequence[str], share: float = 0.5) -> bool:
    return len(list(filter(test, texts))) >= share * len(texts)


def _digits(text: str) -> int:
    return len(re.findall(r"\d", text))


def _without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def _are_phone_numbers(heading: _Heading, texts: Sequence[str]) -> bool:
    def is_phone_number(text: str) -> bool:
        number = _EXTENSION.sub("", text)
        if not _DIGITS_AND_MARKS.fullmatch(number):
            return False
        if heading.subject in words.PHONES:
            return 7 <= _digits(number) <= 15
        return bool(_NATIONAL_PHONE.fullmatch(number)) and 9 <= _digits(number) <= 15

    return _mostly(is_phone_number, texts)


def _are_addresses(heading: _Heading, texts: Sequence[str]) -> bool:
    is_named_so = heading.subject in words.ADDRESSES
    return len(texts) >= _MANY_VALUES and (is_named_so or _mostly(_LIKE_AN_ADDRESS.match, texts))


def _are_names(heading: _Heading, texts: Sequence[str]) -> bool:
    if len(texts) < _FEWEST_NAMES:
        return False
    if heading.subject in words.NAMES:
        return not _mostly(str.isdigit, texts)
    if heading.closing == "name" and heading.subject in words.HOLDERS | words.ROLES:
        return True
    is_plain_name = heading.closing == "name" and not heading.subject
    is_plain_role = heading.subject in words.ROLES and not heading.closing
    if (is_plain_name or is_plain_role) and len(texts) >= _MANY_VALUES:
        return True
    named = [text for text in texts if _has_given_name(text)]
    return len(named) >= max(_FEWEST_NAMES, len(texts) / 4)


def _has_given_name(text: str) -> bool:
    """Whether a text is such as `Mary Jones`, `JONES, MARY`, `mary.jones` or `Mrs Jones`."""
    parts = re.findall(r"[^\W\d_]+", _without_accents(text).lower().rpartition(",")[2])
    starts_with_one = 1 <= len(parts) <= 4 and parts[0] in words.GIVEN_NAMES
    return starts_with_one or bool(_TITLED_NAME.search(text))


def _is_named_as_id(heading: _Heading, counts: Counts, texts: Sequence[str]) -> bool:
    """Whether a column is named as an id is, with values too many or too long to be kinds."""
    are_long = _mostly(lambda text: _digits(text) >= 6, texts)
    are_many = len(counts) >= _MANY_VALUES
    if heading.subject in words.DOCUMENTS:
        return are_long or (are_many and counts.type == "text")
    if heading.subject in words.HOLDERS and not heading.closing:
        if counts.type == "text":
            return are_many or are_long
        # The name may be that of a measure, such as revenue_per_customer.
        return (are_many and heading.is_bare) or (are_long and _have_one_length(texts))
    # A code is more often a kind, as in tax_code.
    is_kind = heading.closing in ("code", "cd") and heading.subject not in words.HOLDERS
    if heading.closing not in words.NUMBERINGS or is_kind:
        return False
    if heading.subject in words.HOLDERS | words.ROLES | words.HOLDINGS | {""}:
        may_be_a_count = (
            heading.closing == "num" and texts[0] == "0" and len(counts) < FEW_CATEGORIES
        )
        return (are_many and not may_be_a_count) or _mostly(lambda text: _digits(text) >= 4, texts)
    is_id_like = heading.closing == "id" or (are_long and _have_one_length(texts))
    return is_id_like and len(counts) > FEW_CATEGORIES


def _have_one_length(texts: Sequence[str]) -> bool:
    [(_, commonest)] = Counter(map(len, texts)).most_common(1)
    return commonest >= 0.8 * len(texts)


def _look_issued(counts: Counts, texts: Sequence[str]) -> bool:
    """Whether values are such as an office gives out, under a name that says nothing of them."""
    if _mostly(_HASH.fullmatch, texts) or _mostly(_has_holders_prefix, texts):
        return len(counts) >= _MANY_VALUES
    if len(counts) < _MANY_VALUES or counts.greatest is not None or not _have_one_length(texts):
        return False
    if _mostly(_is_measure_or_barcode, texts, share=0.8):
        return False
    # A measure with so many digits would seldom take one value twice.
    rows = counts.tally.rows.sum(axis=0)
    if _mostly(lambda text: _digits(text) >= 9, texts):
        return counts.type == "text" or bool(np.median(rows) > 1)
    # A table of each customer in each month gives them all the same number of rows.
    is_panel = len(counts) > FEW_CATEGORIES and rows.min() == rows.max() > 1
    fewest_digits = 4 if counts.type == "text" else 6
    return bool(is_panel) and _mostly(lambda text: _digits(text) >= fewest_digits, texts)


def _has_holders_prefix(text: str) -> bool:
    code = _PREFIXED_CODE.fullmatch(text)
    return code is not None and code[1].lower() in words.HOLDERS


def _is_measure_or_barcode(text: str) -> bool:
    """Whether a long number is round, a date, a time since 1970, or has a barcode's check digit."""
    if not text.isdecimal():
        return bool(_FRACTION_OR_RANGE.search(text))
    is_time = len(text) in (10, 13, 16, 19) and text.startswith("1")
    is_date = re.match(r"(19|20)\d\d(0[1-9]|1[0-2])", text) is not None
    from_right = [int(digit) for digit in reversed(text)]
    check = sum(from_right[::2]) + 3 * sum(from_right[1::2])
    is_barcode = len(text) in (8, 12, 13, 14) and check % 10 == 0
    return text.endswith("00") or is_time or is_date or is_barcode
