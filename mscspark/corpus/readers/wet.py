"""Common Crawl's WET: the text of a web page in each `conversion` record."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed

from mscspark.corpus.items import NOT_DECODED, Document, Item, Skip, Work, too_large
from mscspark.corpus.source import Source
from mscspark.corpus.streams import Stream

_HEADERS = {
    "id": "WARC-Record-ID",
    "url": "WARC-Target-URI",
    "date": "WARC-Date",
    "language": "WARC-Identified-Content-Language",
}


def read(source: Source) -> Iterator[Work]:
    numbers = itertools.count(1)
    records = WARCIterator(source.stream, no_record_parse=True)
    while True:
        try:
            for record in records:
                if record.rec_type != "warcinfo":
                    yield _page(records, record, next(numbers), source)
            return
        except ArchiveLoadFailed:
            yield Skip("is not a sound WARC record", next(numbers))
        lines = iter(records.reader.readline, b"")
        if not (start := next((line for line in lines if line.startswith(b"WARC/1.")), None)):
            return
        rest = itertools.chain([start], iter(partial(records.reader.read, 1 << 16), b""))
        records = WARCIterator(Stream(rest), no_record_parse=True)


def _page(records: Any, record: Any, number: int, source: Source) -> Item:
    if record.rec_type != "conversion":
        return Skip(f"is a WARC {record.rec_type} record, not the extracted text of a WET file", number)
    if record.length is None:
        return Skip("is cut off or damaged: it gives no length", number)
    if record.length > source.limit:
        return too_large(source.reading, number)
    metadata = {name: record.rec_headers.get_header(header) for name, header in _HEADERS.items()}
    if "eng" not in (metadata["language"] or "eng") and not source.reading.any_language:
        reason = f"is not English, by its header ({metadata['language']}); label it with --any-language"
        return Skip(reason, number)
    data = record.raw_stream.read()
    if len(data) < record.length:
        return Skip("is cut off", number)
    errors = records.err_count
    records.read_to_end()
    if records.err_count > errors:
        return Skip("is not as long as its header says", number)
    try:
        return Document(data.decode(), number, metadata)
    except UnicodeDecodeError:
        return Skip(NOT_DECODED.partition(";")[0], number)
