"""Every route of the product, with a sample value for each part of its path."""

from django.urls import URLPattern, get_resolver
from django.utils.regex_helper import normalize

OPEN = {"login", "join", "healthz"}
SAMPLES = {"sha256": "0" * 64, "kind": "picture", "slug": "no-such-type"}


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + pattern.pattern.regex.pattern.removeprefix("^")
        if isinstance(pattern, URLPattern):
            template, names = normalize(regex)[0]
            yield pattern, "/" + template % {name: SAMPLES.get(name, "987") for name in names}
        else:
            yield from routes(pattern.url_patterns, regex)


def guarded():
    return [(pattern, path) for pattern, path in routes() if pattern.name not in OPEN]
