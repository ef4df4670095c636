"""The forms of the surveillance pages."""

from typing import Any

from django import forms

from kb.models import ShipType
from kb.types import load_tree
from surveillance.models import AlertKind, AlertSource, AlertStatus, Rule, Scene

EVERY_VESSEL = "*"


class TypeField(forms.ChoiceField):
    """The type tree as an indented list. Its value is a slug, or one of the `first` choices."""

    def __init__(self, *first: tuple[str, str], **options: Any) -> None:
        def choices() -> list[tuple[str, str]]:
            types = load_tree().outline()
            indent = "\N{EM SPACE}"
            return [*first, *((n.slug, indent * depth + n.label) for depth, n in types)]

        super().__init__(choices=choices, **options)


def type_called(slug: str) -> ShipType | None:
    return ShipType.objects.filter(slug=slug).first()


class RuleForm(forms.Form):
    forbidden = TypeField((EVERY_VESSEL, "Every vessel"), help_text="And all types below it.")
    starts_on = forms.DateField(
        label="From", required=False, widget=forms.DateInput({"type": "date"})
    )
    ends_on = forms.DateField(
        label="Until", required=False, widget=forms.DateInput({"type": "date"})
    )

    def clean(self) -> None:
        self.rules = []
        if slug := self.cleaned_data.get("forbidden"):
            dates = {name: self.cleaned_data.get(name) for name in ("starts_on", "ends_on")}
            self.rules = [Rule(type=type_called(slug), **dates)]
            self.rules[0].validate_constraints()


class ZoneImportForm(RuleForm):
    file = forms.FileField(
        label="GeoJSON file", widget=forms.FileInput({"accept": ".geojson,.json"})
    )
    forbidden = TypeField(
        ("", "Only what the file says"),
        (EVERY_VESSEL, "Every vessel"),
        label="Forbid in all of them",
        required=False,
    )
    field_order = ["file"]


class ShipTypeForm(forms.Form):
    analyst_type = TypeField(("", "Not set"), label="Type by an analyst", required=False)


class SceneTimeForm(forms.ModelForm[Scene]):
    class Meta:
        model = Scene
        fields = ["taken_at"]
        widgets = {
            "taken_at": forms.DateTimeInput(
                {"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S"
            )
        }


class AlertFilterForm(forms.Form):
    status = forms.ChoiceField(choices=AlertStatus.choices, required=False)
    kind = forms.ChoiceField(choices=[("", "Every kind"), *AlertKind.choices], required=False)
    source = forms.ChoiceField(choices=[("", "Every source"), *AlertSource.choices], required=False)
    scene = forms.IntegerField(
        required=False, min_value=1, max_value=2**63 - 1, widget=forms.HiddenInput
    )
    zone = forms.IntegerField(
        required=False, min_value=1, max_value=2**63 - 1, widget=forms.HiddenInput
    )

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for name, field in self.fields.items():
            field.widget.attrs |= {"data-submit": "", "aria-label": name.capitalize()}


class ReviewForm(forms.Form):
    status = forms.ChoiceField(choices=AlertStatus.choices, required=False)
    note = forms.CharField(max_length=2000, required=False)
