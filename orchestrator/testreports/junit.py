"""Read the JUnit reports that suites write. Only the cases count, since the stated totals may be wrong."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import BinaryIO, NoReturn
from xml.parsers import expat

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports import report as limits
from orchestrator.testreports.decoding import xml_text
from orchestrator.testreports.drivers.base import Result
from orchestrator.testreports.entries import FLAKY_ELEMENTS, RESULT_ELEMENTS, interpret
from orchestrator.testreports.report import (
    DETAIL_CHARACTERS,
    MESSAGE_CHARACTERS,
    Excerpt,
    Report,
    UnreadableReport,
    shortened,
)

MAX_TAG_BYTES = 16 << 20
MAX_DEPTH = 100

#: node writes its totals as comments.
_TOTAL = re.compile(r" ([a-z]+) (\d+) ")
_MOST_LABELS = 1000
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


def read_junit(file: BinaryIO, name: str) -> Report:
    """Return every case that the file lists, in its order."""
    return _Reader(name).read(file)


@dataclass(slots=True)
class _OpenCase:
    attributes: dict[str, str]
    depth: int
    results: list[Result] = field(default_factory=list)
    output: str = ""
    has_failed_try: bool = False

    def add(self, result: Result) -> None:
        """Add a result.

        An assertion in a loop can fail endlessly, so keep the first few, the last, and each kind.
        """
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
            detail = shortened("\n".join(filter(None, texts)), DETAIL_CHARACTERS)
        return Case(
            name=self.attributes.get("name") or "(unnamed)",
            classname=self.attributes.get("classname", ""),
            status=reading.status,
            seconds=_seconds(self.attributes.get("time", "")),
            message=shortened(reading.message, MESSAGE_CHARACTERS),
            detail=detail,
            crashed=reading.crashed,
            flaky=self.has_failed_try and reading.status is CaseStatus.PASSED,
        )


@dataclass(slots=True)
class _OpenText:
    """A result or an output, whose text is being gathered."""

    attributes: dict[str, str]
    depth: int
    text: Excerpt


class _Reader:
    def __init__(self, name: str) -> None:
        self._report = Report([], name)
        self._suite_names: list[str] = []
        self._open_cases: list[_OpenCase] = []
        self._open_text: _OpenText | None = None
        self._depth = 0
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters
        self._parser.CommentHandler = self._comment
        self._parser.EntityDeclHandler = lambda *_: self._refuse(
            "it declares an entity, which no report needs"
        )
        # An attribute default is copied into every case, so it can blow up a small file just as an entity
        # can.
        self._parser.AttlistDeclHandler = lambda *_: self._refuse(
            "it declares attributes, which no report needs"
        )

    def read(self, file: BinaryIO) -> Report:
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
        return self._report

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
            self._open_text = _OpenText(attributes, self._depth, Excerpt())
        elif name in _ROOTS:
            self._suite_names.append(attributes.get("name", ""))
            self._label(attributes)
            if name == "testsuite":
                self._add_total("tests", attributes.get("tests", ""))
        elif name == "property":
            self._label(attributes)
        elif name in FLAKY_ELEMENTS and self._open_cases:
            self._open_cases[-1].has_failed_try = True

    def _label(self, attributes: dict[str, str]) -> None:
        if len(self._report.labels) < _MOST_LABELS:
            self._report.labels.add(attributes.get("name", "")[:100])

    def _comment(self, text: str) -> None:
        if found := _TOTAL.fullmatch(text):
            self._add_total(found[1], found[2])

    def _add_total(self, name: str, count: str) -> None:
        totals = self._report.totals
        if re.fullmatch("[0-9]{1,12}", count) and len(totals) < _MOST_LABELS:
            totals[name] = totals.get(name, 0) + int(count)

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
                case.output = shortened(f"{case.output}\n{element.text}", DETAIL_CHARACTERS)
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
            # The suite broke outside any case, for example in its set-up.
            self._add(_OpenCase({"name": self._suite_names[-1]}, element.depth, [result]))

    def _add(self, case: _OpenCase) -> None:
        if len(self._report.cases) == limits.MAX_CASES:
            self._refuse(limits.too_many_cases())
        self._report.cases.append(case.close())

    def _refuse(self, cause: str) -> NoReturn:
        raise UnreadableReport(f"line {self._parser.CurrentLineNumber}: {cause}")


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _seconds(text: str) -> float:
    """Parse a time. One that makes no sense counts as 0, since it is no reason to refuse a result."""
    text = text.strip().removesuffix("s")
    if "," in text:
        text = text.replace(",", "" if _GROUPED_THOUSANDS.fullmatch(text) else ".")
    try:
        seconds = float(text)
    except ValueError:
        return 0.0
    return seconds if 0 < seconds < _MOST_SECONDS else 0.0
