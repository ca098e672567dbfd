"""Tables with one example a row: which column is the label, and which are features."""

import re
from collections import Counter
from pathlib import Path
from unicodedata import normalize

import numpy as np

from rtsnn.errors import InputError
from rtsnn.io.datasets.dataset import Dataset, NoLabelsError, Wanted
from rtsnn.io.datasets.loaded import LoadedTable
from rtsnn.memory.examples import Examples

_LABEL_NAMES = ("label", "labels", "class", "target", "category", "species")
_ROW_NUMBER_NAMES = r"(?i)id|.*[ _]id|index|row|no\.?|#|unnamed: 0|column \d+"
_MOST_CATEGORIES = 30
_PLAIN_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,14})(?:[.,]0*|\.\d+e[-+]\d+)?")  # 007 and 10 mg are names


def read_labelled(path: Path, wanted: Wanted) -> Dataset:
    table = LoadedTable(path, wanted.reading)
    label = _label_column(table, wanted)
    examples, unused = _features(table, wanted, label)
    labels, notes = _labels(table, label, wanted)
    if unused:
        notes.append(f"not used as features: {', '.join(repr(table.names[column]) for column in unused)}")
    return Dataset(examples, labels, tuple(notes))


def read_unlabelled(path: Path, wanted: Wanted) -> tuple[list[int], Examples]:
    """The line number and the features of each row."""
    table = LoadedTable(path, wanted.reading)
    label = table.find(wanted.label)[0] if wanted.label else _named_label(table)
    return table.lines.tolist(), _features(table, wanted, label)[0]


def read_labels(path: Path, wanted: Wanted) -> tuple[str, np.ndarray, list[str]]:
    """The name of the label column, each row's label, and notes for the user."""
    table = LoadedTable(path, wanted.reading)
    label = _label_column(table, wanted)
    return table.names[label], *_labels(table, label, wanted)


def _named_label(table: LoadedTable) -> int | None:
    folded = [name.casefold() for name in table.names]
    return next((folded.index(name) for name in _LABEL_NAMES if name in folded), None)


def _label_column(table: LoadedTable, wanted: Wanted) -> int:
    """The user's, else one named as a label, else the one that the model lacks, else the only one that looks it."""
    if wanted.label:
        return table.find(wanted.label)[0]
    features = {name.casefold() for feature in wanted.features for name in (feature, feature.partition("=")[0])}
    spare = [column for column, name in enumerate(table.names) if name.casefold() not in features]
    if (named := _named_label(table)) is not None and named in spare:
        return named
    if len(spare) == 1:
        return spare[0]
    words = [column for column in spare if column not in table.numeric and _categories(table, column)]
    words = [column for column in words if len(_categories(table, column)) > 1] or words
    if len(words) == 1:
        return words[0]
    ends = [column for column in {0, len(table.names) - 1} if 0 < len(_categories(table, column)) <= _MOST_CATEGORIES]
    if len(ends) == 1 and (ends[0] in words or not words):
        return ends[0]
    names = ", ".join(map(repr, table.names[:12])) + (", ..." if len(table.names) > 12 else "")
    raise NoLabelsError(f"cannot tell which column holds the labels; give --label with a number or one of {names}")


def _labels(table: LoadedTable, column: int, wanted: Wanted) -> tuple[np.ndarray, list[str]]:
    texts = table.texts(column)
    if "" in texts:
        raise InputError(f"line {table.lines[texts.index('')]} has no label; fill it in or remove the row")
    if len(set(texts)) > max(len(texts) / 2, 20):
        raise InputError(
            f"{table.names[column]!r} differs in most rows, so it is no label; choose another with --label"
        )
    notes = [*table.notes, f"labels are from {table.names[column]!r}"]
    if garbled := next((text for text in set(texts) if re.search(r"\\x[89a-f][0-9a-f]", text)), None):
        raise InputError(f"the label {garbled} is not in the encoding of the rest; name the right one with --encoding")
    numbers = table.values[column]
    if all(map(_PLAIN_NUMBER.fullmatch, set(texts))) and np.all(numbers == np.rint(numbers)):
        return numbers, notes
    respelt = _respellings(texts, wanted)
    notes += [f"{text!r} is read as {spelling!r}" for text, spelling in respelt.items()]
    return np.array([respelt.get(text, text) for text in texts]), notes


def _respellings(texts: list[str], wanted: Wanted) -> dict[str, str]:
    """Words typed in another letter case, and the model's or the commonest spelling. Single letters may differ."""
    usual: dict[str, str] = {}
    known, typed = [str(label) for label in wanted.classes], [text for text, _ in Counter(texts).most_common()]
    spellings = {text: usual.setdefault(_folded(text), text) for text in known + typed}
    return {text: spellings[text] for text in typed if spellings[text] != text and len(text) > 1 and text not in known}


def _folded(word: str) -> str:
    return normalize("NFKC", word).casefold().rstrip(".")


def _categories(table: LoadedTable, column: int) -> list[str]:
    """The words of a column in which they repeat."""
    texts = table.texts(column)
    words = sorted({_folded(text) for text in set(texts)})
    return words if any(words) and len(words) <= max(len(texts) / 2, 2) else []


def _features(table: LoadedTable, wanted: Wanted, label: int | None) -> tuple[Examples, list[int]]:
    """The features, and the columns left out. A column of words gives a feature `name=word` for each word."""
    if wanted.features and table.has_header:
        return Examples(np.column_stack([_feature(table, name) for name in wanted.features]), wanted.features), []
    chosen = [column for name in wanted.reading.columns or () for column in table.find(name)]
    names, values, unused = [], [], []
    for column in chosen or range(len(table.names)):
        if column == label:
            continue
        name, numeric = table.names[column], column in table.numeric
        if numeric and (chosen or not _numbers_rows(table, column)):
            names.append(name)
            values.append(_numbers(table, column))
        elif table.has_header and not numeric and 1 < len(words := _categories(table, column)) <= _MOST_CATEGORIES:
            names += [f"{name}={word}" for word in words]
            values += [_is_word(table, column, word) for word in words]
        else:
            unused.append(column)
    if not values:
        raise InputError("has no columns of features; give one example a row, with its numbers and its label")
    return Examples(np.column_stack(values), tuple(names) if table.has_header else None), unused


def _feature(table: LoadedTable, name: str) -> np.ndarray:
    heading, is_word, word = (name, "", "") if name in table.places else name.partition("=")
    try:
        column = table.find(heading)[0]
    except InputError:
        raise InputError(f"the model needs a column named {heading!r}; add or rename it") from None
    return _is_word(table, column, word) if is_word else _numbers(table, column)


def _is_word(table: LoadedTable, column: int, word: str) -> np.ndarray:
    spellings = {text for text in set(table.texts(column)) if _folded(text) == _folded(word)}
    return np.array([text in spellings for text in table.texts(column)], float)


def _numbers(table: LoadedTable, column: int) -> np.ndarray:
    numbers = table.values[column] if column in table.numeric else np.full(len(table.lines), np.nan)
    if len(holes := np.flatnonzero(~np.isfinite(numbers))):
        cell = table.texts(column)[holes[0]][:40]
        place = f"line {table.lines[holes[0]]} has no number in {table.names[column]!r}" + (cell and f", but {cell!r}")
        raise InputError(f"{place}; fill it in, remove the row, or train on other --columns")
    return numbers


def _numbers_rows(table: LoadedTable, column: int) -> bool:
    """Whether a column only identifies the rows; in a sorted table it would give the labels away."""
    numbers = table.values[column]
    if table.has_header and re.fullmatch(_ROW_NUMBER_NAMES, table.names[column]):
        return bool(np.all(numbers == np.rint(numbers))) and len(np.unique(numbers)) == len(numbers)
    return column == 0 and len(numbers) > 10 and numbers[0].is_integer() and bool(np.all(np.diff(numbers) == 1))
