"""Find located photos that show a type which their zone forbids."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Q

from core.batching import batches
from kb.models import Image
from learning.tree import TypeTree
from surveillance.alerts.alert_store import forbidden, reconcile
from surveillance.models import Alert, AlertSource, Rule
from surveillance.zones.violations import Watch
from tagging.models import ConsensusTag, QueueEntry

LEAST_PROBABILITY = 0.6
IMAGES_A_QUERY = 2000
Chances = dict[str, float]  # By slug. What is missing from 1 is "not a ship".


def check_photos() -> int:
    """Returns how many alerts were opened."""
    watch = Watch.of_restricted()
    return reconcile(Q(source=AlertSource.PHOTO), list(_alerts(watch)) if watch.zones else [])


def _alerts(watch: Watch) -> Iterator[Alert]:
    located = Image.objects.exclude(latitude=None).exclude(longitude=None)
    images = located.only("latitude", "longitude", "taken_at").iterator(IMAGES_A_QUERY)
    for chunk in batches(images, IMAGES_A_QUERY):
        places = watch.zones_at([(image.longitude, image.latitude) for image in chunk])
        inside = {image: zones for image, zones in zip(chunk, places, strict=True) if zones}
        for image, source, chances in _chances(list(inside), watch.tree):
            for zone in inside[image]:
                rules = watch.in_force(zone, image.taken_at.date() if image.taken_at else None)
                if breach := _breach(rules, chances, watch.tree):
                    rule, label, probability = breach
                    yield forbidden(
                        f"photo:{image.id}",
                        f"{label} photographed",
                        watch.zones[zone],
                        rule,
                        {"type": label, "type_source": source, "type_confidence": probability},
                        source=AlertSource.PHOTO,
                        image=image,
                        longitude=image.longitude,
                        latitude=image.latitude,
                        happened_at=image.taken_at,
                    )


def _chances(images: list[Image], tree: TypeTree) -> Iterator[tuple[Image, str, Chances]]:
    """People's consensus where there is one, and else the classifier's prediction."""
    agreed = defaultdict(list)
    ids = [image.id for image in images]
    tags = ConsensusTag.objects.filter(sighting__in=ids)
    for image_id, type_id, confidence in tags.values_list("sighting", "type", "confidence"):
        agreed[image_id].append((type_id, confidence))
    predicted = dict(QueueEntry.objects.filter(pk__in=ids).values_list("sighting", "prediction"))
    for image in images:
        pairs = agreed.get(image.id) or predicted.get(image.id) or []
        chances = {
            tree.slugs[tree.position_of_id[type_id]]: chance
            for type_id, chance in pairs
            if type_id in tree.position_of_id
        }
        yield image, "consensus" if image.id in agreed else "classifier", chances


def _breach(rules: list[Rule], chances: Chances, tree: TypeTree) -> tuple[Rule, str, float] | None:
    """The first rule whose types are likely enough together, with the best label for the ship."""
    for rule in rules:
        covered = {
            slug: chance
            for slug, chance in chances.items()
            if rule.type is None or rule.type.slug in tree.path(slug)
        }
        if (probability := min(sum(covered.values()), 1)) >= LEAST_PROBABILITY:
            likeliest = max(covered, key=covered.__getitem__)
            if covered[likeliest] >= LEAST_PROBABILITY:
                return rule, tree[likeliest].label, covered[likeliest]
            return rule, rule.type.label if rule.type else "Vessel", round(probability, 3)
    return None
