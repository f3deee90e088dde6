"""Reads another tool's sweep file as that tool would, and hands it to the importers."""

from pathlib import Path

from seedwise.orchestrator.spec.document import Document
from seedwise.orchestrator.spec.reader import read_file
from seedwise.search_spaces.importers import translate
from seedwise.search_spaces.importers.draft import Draft, ForeignError

# Both tools read YAML 1.1, in which these are booleans.
_BOOLEANS = {
    spelling: value
    for word, value in {"yes": True, "on": True, "no": False, "off": False}.items()
    for spelling in (word, word.title(), word.upper())
}


def import_file(path: Path, *, program: str | None, metric: str | None) -> Draft:
    document, notes = Document(read_file(path), path.parent, path.stem), []
    for place, node in document.root.walk():
        if node.bare and node.value in _BOOLEANS:
            word, node.value = node.value, _BOOLEANS[node.value]
            meaning = f"{word} without quotes was {str(node.value).lower()} there, and stays so."
            notes.append(f"{'.'.join(map(str, place))}: {meaning}")
    try:
        draft = translate(document.root.plain(), program=program, metric=metric)
    except ForeignError as error:
        raise document.error(error.path, str(error)) from None
    draft.notes += notes
    return draft
