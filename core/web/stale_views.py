"""Refuse a save that was made from a stale view: optimistic locking for pages.

A page states the version of what it showed in a hidden input, `version`. The save compares that
with what is stored now. Do so in the saving transaction, with the row locked.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.text import get_text_list

from core.errors import Conflict


def version_of(shown: Mapping[str, object]) -> str:
    """A digest of each value, so that a later comparison can tell which have changed."""
    return " ".join(_digest(name, value) for name, value in shown.items())


def changed_since(version: str, stored: Mapping[str, object]) -> list[str]:
    """The names of the values that differ from those in the version; none if there is none."""
    seen = version.split()
    return [name for name, value in stored.items() if seen and _digest(name, value) not in seen]


def refuse_if_changed(sent: Mapping[str, Any], stored: Mapping[str, object], message: str) -> None:
    """Raise `Conflict` with the message, unless the sender saw what is stored now."""
    if changed_since(sent.get("version", ""), stored):
        raise Conflict(f"{message} Nothing was saved: reload the page to see how it stands.")


def _digest(name: str, value: object) -> str:
    return hashlib.sha256(json.dumps([name, value], default=str).encode()).hexdigest()[:12]


class VersionedForm(forms.BaseForm):
    """A form that is invalid if its initial values have changed since it was shown.

    It then comes back with the other person's values in the fields that they changed, and with
    the rest as typed, ready to be saved again. List it before `forms.Form` or `forms.ModelForm`,
    and give it the stored values as `instance` or `initial`, whether or not it is bound.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["version"] = forms.CharField(
            widget=forms.HiddenInput, required=False, initial=lambda: version_of(self._stored())
        )

    def full_clean(self) -> None:
        stored = self._stored() if self.is_bound else {}
        changed = changed_since(self.data.get("version", ""), stored)
        unsaved = {name: self[name].data for name in changed}
        if changed:
            self._replace({name: stored[name] for name in changed}, version_of(stored))
        super().full_clean()
        if self.is_bound:
            self.cleaned_data.pop("version", None)
        if changed:
            self._add_conflict_errors(unsaved)

    def _stored(self) -> dict[str, Any]:
        """Each field's initial value, in the form that its widget shows."""
        return {
            name: field.prepare_value(self.get_initial_for_field(field, name))
            for name, field in self.fields.items()
            if name != "version"
        }

    def _replace(self, values: dict[str, Any], version: str) -> None:
        data = QueryDict(mutable=True)
        data.update(self.data if isinstance(self.data, MultiValueDict) else dict(self.data))
        for name, value in (values | {"version": version}).items():
            data.setlist(name, value if isinstance(value, list) else [value])
        self.data = data

    def _add_conflict_errors(self, unsaved: dict[str, Any]) -> None:
        labels = [str(self[name].label).lower() for name in unsaved]
        self.add_error(
            None,
            f"Nothing was saved, because somebody has changed the {get_text_list(labels, 'and')} "
            "since you opened this page. The form now has their change beside yours. "
            "Check it, and save again.",
        )
        for name, value in unsaved.items():
            is_typed = isinstance(self.fields[name].widget, forms.TextInput | forms.Textarea)
            if is_typed and value:
                self.add_error(name, f"Changed meanwhile. Your page had: {value}")
