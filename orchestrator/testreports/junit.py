"""Reading the JUnit reports that suites write. Only the cases count, since the totals in attributes lie."""

from __future__ import annotations

import re
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NoReturn
from xml.parsers import expat

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports.decoding import CHUNK_BYTES, xml_text
from orchestrator.testreports.drivers import RESULT_ELEMENTS, Result, interpret

MAX_BYTES = 1 << 30
MAX_TAG_BYTES = 16 << 20
MAX_DEPTH = 100
MAX_CASES = 1_000_000
MESSAGE_CHARACTERS = 1_000
DETAIL_CHARACTERS = 8_000

_CASE_TAG = b"<testcase"
_ROOTS = ("testsuites", "testsuite")
_OUTPUTS = ("system-out", "system-err")
_MOST_RESULTS = 50
_MOST_SECONDS = 1e9
_GROUPED_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+\.\d*")
_ENDS_EARLY = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}


class UnreadableReport(Exception):
    """Says the line and the cause. The caller knows what the user calls the file."""


def read_cases(path: Path) -> list[Case]:
    """Every case in a report, in the file's order."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise UnreadableReport("it is not a file")
        if found.st_size > MAX_BYTES:
            raise UnreadableReport(
                f"it is larger than {MAX_BYTES >> 30} GiB; keep the tests' output out of it"
            )
        with path.open("rb") as file:
            if found.st_size > MAX_CASES * len(_CASE_TAG):
                _count_ahead(file)
            return _Reader().read(file)
    except OSError as error:
        raise UnreadableReport(f"it cannot be read: {error.strerror}") from error


def _count_ahead(file: BinaryIO) -> None:
    """Parsing up to the limit takes many seconds. The parser still counts what is spelt otherwise."""
    seen = 0
    while data := file.read(CHUNK_BYTES):
        seen += data.count(_CASE_TAG)
        if seen > MAX_CASES:
            raise UnreadableReport(_too_many_cases())
    file.seek(0)


def _too_many_cases() -> str:
    return f"it holds more than {MAX_CASES:,} cases; split the suite"


class _Excerpt:
    """The head and the tail of a text that comes in pieces."""

    def __init__(self, limit: int, text: str = "") -> None:
        self._half = limit // 2
        self._head = self._tail = ""
        self._length = 0
        self.add(text)

    def add(self, text: str) -> None:
        self._length += len(text)
        room = self._half - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-self._half :]

    def __str__(self) -> str:
        left_out = self._length - len(self._head) - len(self._tail)
        gap = f"\n[{left_out} characters left out]\n" if left_out else ""
        return f"{self._head}{gap}{self._tail}".strip()


@dataclass(slots=True)
class _OpenCase:
    attributes: dict[str, str]
    depth: int
    results: list[Result] = field(default_factory=list)
    output: str = ""

    def add(self, result: Result) -> None:
        """An assertion in a loop can fail without end. Keep the first few, the last, and each kind."""
        is_full = len(self.results) >= _MOST_RESULTS
        if is_full and any(earlier.status is self.results[-1].status for earlier in self.results[:-1]):
            self.results.pop()
        self.results.append(result)

    def close(self) -> Case:
        reading = interpret(self.attributes, self.results, self.output)
        detail = ""
        if reading.status is not CaseStatus.PASSED:
            texts = [result.text for result in self.results]
            texts += [self.output] if reading.status.is_failure else []
            detail = _shortened("\n".join(filter(None, texts)), DETAIL_CHARACTERS)
        return Case(
            name=self.attributes.get("name") or "(unnamed)",
            classname=self.attributes.get("classname", ""),
            status=reading.status,
            seconds=_seconds(self.attributes.get("time", "")),
            message=_shortened(reading.message, MESSAGE_CHARACTERS),
            detail=detail,
            crashed=reading.crashed,
        )


@dataclass(slots=True)
class _OpenText:
    """A result or an output, whose text is being gathered."""

    attributes: dict[str, str]
    depth: int
    text: _Excerpt


class _Reader:
    def __init__(self) -> None:
        self._cases: list[Case] = []
        self._suite_names: list[str] = []
        self._open_cases: list[_OpenCase] = []
        self._open_text: _OpenText | None = None
        self._depth = 0
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters
        self._parser.EntityDeclHandler = lambda *_: self._refuse(
            "it declares an entity, which no report needs"
        )
        # A default is copied into every case, and so multiplies as an entity does.
        self._parser.AttlistDeclHandler = lambda *_: self._refuse(
            "it declares attributes, which no report needs"
        )

    def read(self, file: BinaryIO) -> list[Case]:
        fed = 0
        is_blank = True
        try:
            for text in xml_text(file):
                data = text.encode()
                self._parser.Parse(data, False)
                fed += len(data)
                is_blank = is_blank and not text.strip()
                # The parser streams text, but holds a tag or a comment whole.
                if fed - self._parser.CurrentByteIndex > MAX_TAG_BYTES:
                    self._refuse(f"a tag is longer than {MAX_TAG_BYTES >> 20} MiB")
            if is_blank:
                raise UnreadableReport("line 1: the file is empty; did the test driver die?")
            self._parser.Parse(b"", True)
        except expat.ExpatError as error:
            cause = f"it is not well-formed XML: {expat.ErrorString(error.code)}"
            if error.code in _ENDS_EARLY:
                cause = "the file is cut short; did the test driver die?"
            raise UnreadableReport(f"line {error.lineno}: {cause}") from error
        return self._cases

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = _local(tag)
        self._depth += 1
        if self._depth == 1 and name not in _ROOTS:
            self._refuse(
                f"it is not a JUnit report: it starts with <{tag[:80]}>, not <testsuites> or <testsuite>"
            )
        if self._depth > MAX_DEPTH:
            self._refuse(f"elements nest more than {MAX_DEPTH} deep")
        if self._open_text:
            return
        if ":" in "".join(attributes):
            attributes = {_local(key): value for key, value in attributes.items()} | attributes
        if name == "testcase":
            self._open_cases.append(_OpenCase(attributes, self._depth))
        elif name in RESULT_ELEMENTS or name in _OUTPUTS:
            self._open_text = _OpenText(attributes, self._depth, _Excerpt(DETAIL_CHARACTERS))
        elif name in _ROOTS:
            self._suite_names.append(attributes.get("name", ""))

    def _characters(self, text: str) -> None:
        if self._open_text:
            self._open_text.text.add(text)

    def _end(self, tag: str) -> None:
        name = _local(tag)
        if self._open_text:
            if self._open_text.depth == self._depth:
                self._close_text(name, self._open_text)
                self._open_text = None
        elif name == "testcase":
            self._add(self._open_cases.pop())
        elif name in _ROOTS:
            self._suite_names.pop()
        self._depth -= 1

    def _close_text(self, name: str, element: _OpenText) -> None:
        case = self._open_cases[-1] if self._open_cases else None
        if name in _OUTPUTS:
            if case and case.depth == element.depth - 1:
                case.output = _shortened(f"{case.output}\n{element.text}", DETAIL_CHARACTERS)
            return
        result = Result(
            status=RESULT_ELEMENTS[name],
            kind=element.attributes.get("type", ""),
            message=element.attributes.get("message"),
            text=str(element.text),
        )
        if case:
            case.add(result)
        elif result.status.is_failure:
            # A suite that broke outside any case, as in its set-up.
            self._add(_OpenCase({"name": self._suite_names[-1]}, element.depth, [result]))

    def _add(self, case: _OpenCase) -> None:
        if len(self._cases) == MAX_CASES:
            self._refuse(_too_many_cases())
        self._cases.append(case.close())

    def _refuse(self, cause: str) -> NoReturn:
        raise UnreadableReport(f"line {self._parser.CurrentLineNumber}: {cause}")


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _shortened(text: str, limit: int) -> str:
    # The slack spares a text that has been shortened already.
    return text.strip() if len(text) <= limit + 100 else str(_Excerpt(limit, text))


def _seconds(text: str) -> float:
    """A time that makes no sense is 0: it is no reason to refuse a result."""
    text = text.strip().removesuffix("s")
    if "," in text:
        text = text.replace(",", "" if _GROUPED_THOUSANDS.fullmatch(text) else ".")
    try:
        seconds = float(text)
    except ValueError:
        return 0.0
    return seconds if 0 < seconds < _MOST_SECONDS else 0.0
