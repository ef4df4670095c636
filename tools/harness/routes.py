"""Every route of the product, as a template or with a sample value for each part of its path."""

from collections import defaultdict

from django.urls import URLPattern, get_resolver
from django.utils.regex_helper import normalize

OPEN = {"login", "join", "healthz"}
SAMPLES = defaultdict(lambda: "987", sha256="0" * 64, kind="picture", slug="no-such-type")


def route_templates(patterns=None, prefix=""):
    """Each URL pattern, with its path in the form "/images/{image_id}/"."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + pattern.pattern.regex.pattern.removeprefix("^")
        if isinstance(pattern, URLPattern):
            template, names = normalize(regex)[0]
            yield pattern, "/" + template % {name: f"{{{name}}}" for name in names}
        else:
            yield from route_templates(pattern.url_patterns, regex)


def routes():
    return [(pattern, template.format_map(SAMPLES)) for pattern, template in route_templates()]


def guarded():
    """The routes that need an account."""
    return [(pattern, path) for pattern, path in routes() if pattern.name not in OPEN]
