"""Finding people in free text, whatever its letter case, accents and punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass

from simplerace_league.people.students import Student, id_key

ERASED = "(erased)"
MAX_WORDS = 12  # of one name or address
MIN_DIGITS = 4  # a shorter ID could be any version or trial
_UNSPACED = "\u3040-\u9fff\uac00-\ud7af"  # scripts in which a name runs on into the next word
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]|[\u0300-\u036f])+")


def _key(text: str) -> str:
    """Reduce text so that "Zoë Li", "zoe_li" and "ZoeLi" are equal, but not 10:01 and 1001."""
    plain = unicodedata.normalize("NFKD", text).casefold()
    return re.sub(r"[^\w\0]|_", "", re.sub(r"(?<=\d)[\W_]+(?=\d)", "\0", plain))


def spellings(students: Iterable[Student]) -> set[str]:
    """The keys of their IDs, emails and whole names."""
    found = set()
    for each in students:
        words = " ".join(reversed(each.name.split(", ", 1))).split()
        turned = (words[at:] + words[:at] for at in range(len(words)))
        names = [*turned, words[:1] + words[1:][-1:], words[1:][-1:] + words[:1]]
        ids = [each.student_id, id_key(each.student_id), f"student {each.key}"]
        found |= {*map(_key, [*ids, each.email, *map(" ".join, names)])}
    return {key for key in found if key and (len(key) >= MIN_DIGITS or not key.isdigit())}


def name_parts(students: Iterable[Student]) -> set[str]:
    """The keys of their first names and surnames, and of what stands before an email's @."""
    texts = ([*_WORD.findall(each.name), each.email.partition("@")[0]] for each in students)
    return {key for parts in texts for key in map(_key, parts) if len(key) > 2}


@dataclass(frozen=True)
class Mentions:
    spellings: Set[str]
    parts: Set[str] = frozenset()  # these count only with a capital, as Mark does and mark not

    def are_in(self, text: str) -> bool:
        return any(self._spans(text))

    def are_in_name(self, name: str) -> bool:
        return self.are_in(name) or self.are_in(re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name).title())

    def removed_from(self, text: str) -> str:
        for start, end in reversed(list(self._spans(text))):
            text = text[:start] + ERASED + text[end:]
        return text

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        if len(self.spellings) + len(self.parts) < 100:  # a quick way past most logs
            whole = _key(text)
            if not any(key in whole for key in (*self.spellings, *self.parts)):
                return
        words, done = list(_WORD.finditer(text)), 0
        for at, word in enumerate(words):
            if word.start() < done:
                continue
            ends = (each.end() for each in reversed(words[at : at + MAX_WORDS]))
            found = (end for end in ends if _key(text[word.start() : end]) in self.spellings)
            is_part = word[0][0] == word[0][0].upper() and _key(word[0]) in self.parts
            if end := next(found, word.end() if is_part else None):
                yield word.start(), end
                done = end


def gives_away(name: str, members: Iterable[Student], others: Mentions | None = None) -> bool:
    """Whether a team's name could tell the public who a student is. When in doubt, it could.

    Any part of a member's name is enough. `others` finds the whole names of the rest of the class.
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name)
    words, joined = {*map(_key, _WORD.findall(spaced))}, _key(name)
    for member in members:
        whole = spellings([member])
        texts = [*_WORD.findall(member.name), member.email.partition("@")[0]]
        parts = {key for key in map(_key, texts) if len(key) > 1 and not key.isdigit()}
        ids = {_key(member.student_id), _key(id_key(member.student_id))} - {""}
        if joined in ids or not words.isdisjoint(parts | whole):
            return True
        if any(key in joined for key in parts | whole if len(key) > 3 or not key.isascii()):
            return True
    return bool(others and others.are_in_name(name))
