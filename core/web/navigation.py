"""The page header's links. Each app lists its own as `navigation` on its AppConfig."""

from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.http import HttpRequest
from django.urls import reverse


@dataclass(frozen=True)
class MenuEntry:
    label: str
    url_name: str
    role: str
    order: int
    menu: str = ""  # The drop-down that holds the entry; none for the bar itself.

    @property
    def url(self) -> str:
        return reverse(self.url_name)


def entries_for(request: HttpRequest) -> list[MenuEntry]:
    user = request.user
    if not user.is_authenticated:
        return []
    listed = (entry for app in apps.get_app_configs() for entry in getattr(app, "navigation", ()))
    return sorted((e for e in listed if user.has_role(e.role)), key=lambda entry: entry.order)


def context(request: HttpRequest) -> dict[str, Any]:
    def menus() -> dict[str, list[tuple[str, str, bool]]]:
        urls = {entry: entry.url for entry in entries_for(request)}
        current = max(filter(request.path.startswith, urls.values()), key=len, default=None)
        grouped: dict[str, list[tuple[str, str, bool]]] = {"": []}
        for entry, url in urls.items():
            grouped.setdefault(entry.menu, []).append((entry.label, url, url == current))
        return grouped

    return {"menus": menus}
