"""Form and API fields that read times and coordinates as tables do."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from django import forms
from django.core.exceptions import ValidationError
from rest_framework import serializers

from core.errors import InputError
from core.tables import parse_time

Value = TypeVar("Value")


class TimeField(forms.DateTimeField):
    def to_python(self, value: Any) -> datetime | None:
        return _parsed(parse_time, value) if isinstance(value, str) else value


class CoordinateField(forms.Field):
    def __init__(self, parse: Callable[[str], float], **options: Any) -> None:
        super().__init__(**options)
        self.parse = parse

    def to_python(self, value: Any) -> float | None:
        return _parsed(self.parse, value) if isinstance(value, str) else value


class ApiTimeField(serializers.DateTimeField):
    def to_internal_value(self, value: Any) -> Any:
        return _parsed(parse_time, str(value))


class ApiCoordinateField(serializers.FloatField):
    def __init__(self, parse: Callable[[str], float], **options: Any) -> None:
        super().__init__(**options)
        self.parse = parse

    def to_internal_value(self, data: Any) -> Any:
        return _parsed(self.parse, str(data))


def _parsed(parse: Callable[[str], Value], text: str) -> Value | None:
    try:
        return parse(text) if text.strip() else None
    except InputError as error:
        raise ValidationError(str(error)) from None
