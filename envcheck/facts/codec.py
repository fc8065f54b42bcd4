"""Records to plain JSON values and back."""

import dataclasses
from functools import lru_cache
from typing import Any, Callable, Dict, Type, TypeVar, Union

Record = TypeVar("Record")
LARGEST_NUMBER = 2**64


class ShapeError(ValueError):
    """JSON that does not have a record's shape."""


def to_json(value: Any, compact: bool = False) -> Any:
    """With `compact`, fields at their default are left out; `from_json` puts them back."""
    if isinstance(value, tuple):
        return [to_json(item, compact) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item, compact) for key, item in value.items()}
    if not dataclasses.is_dataclass(value):
        return value
    pairs = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
    return {field.name: to_json(item, compact) for field, item in pairs if not (compact and item == _default(field))}


def from_json(kind: Type[Record], value: Any) -> Record:
    """Unknown keys are passed over, so that a field can be added without a new format version."""
    record: Record = _reader(kind)(value)  # type: ignore[arg-type]
    return record


def _default(field: "dataclasses.Field[Any]") -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _expect(kind: Any, value: Any) -> Any:
    if type(value) is not kind or (kind is int and abs(value) > LARGEST_NUMBER):
        raise ShapeError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


@lru_cache(maxsize=None)
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin = getattr(kind, "__origin__", None)
    if origin is Union:
        read = _reader(kind.__args__[0])
        return lambda value: None if value is None else read(value)
    if origin is tuple:
        read = _reader(kind.__args__[0])
        return lambda value: tuple(map(read, _expect(list, value)))
    if origin is dict:
        read = _reader(kind.__args__[1])
        return lambda value: {key: read(item) for key, item in _expect(dict, value).items()}
    if dataclasses.is_dataclass(kind):
        readers = {field.name: _reader(field.type) for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
        return lambda value: _read_record(kind, readers, value)
    return lambda value: _expect(kind, value)


def _read_record(kind: Any, readers: Dict[str, Callable[[Any], Any]], value: Any) -> Any:
    values = {}
    for name, item in _expect(dict, value).items():
        if name in readers:
            try:
                values[name] = readers[name](item)
            except ShapeError as error:
                raise ShapeError(f"{name}: {error}") from None
    try:
        return kind(**values)
    except TypeError:
        raise ShapeError(f"a {kind.__name__} lacks a required field") from None
