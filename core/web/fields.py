"""Form and API fields that read times and coordinates as tables do."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

from django import forms
from django.core.exceptions import ValidationError
from rest_framework import serializers

from core.errors import InputError
from core.tables import parse_moment, parse_time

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
    def __init__(self, needs_time_of_day: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.needs_time_of_day = needs_time_of_day

    def to_internal_value(self, value: Any) -> Any:
        if self.needs_time_of_day:
            return _parsed(parse_moment, str(value)[:100], allow_blank=False)
        return _parsed(parse_time, str(value))


class ApiCoordinateField(serializers.FloatField):
    def __init__(self, parse: Callable[[str], float], **options: Any) -> None:
        super().__init__(**options)
        self.parse = parse

    def to_internal_value(self, data: Any) -> Any:
        return _parsed(self.parse, str(data))


def _parsed(parse: Callable[[str], Value], text: str, allow_blank: bool = True) -> Value | None:
    try:
        return None if allow_blank and not text.strip() else parse(text)
    except InputError as error:
        raise ValidationError(str(error)) from None
