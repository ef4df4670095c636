"""Find located photos that show a type which their zone forbids."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import Q

from core.database.batching import batches
from kb.models import Image
from learning.tree import TypeTree
from surveillance.alerts.reconciling import forbidden_alert, reconcile
from surveillance.models import Alert, AlertSource, Rule
from surveillance.zones.index import ZoneIndex
from tagging.models import ConsensusTag, QueueEntry

LEAST_PROBABILITY = 0.6
IMAGES_A_QUERY = 2000
Probabilities = dict[str, float]  # By slug. What is missing from 1 is "not a ship".


def check_photos() -> int:
    """Returns how many alerts were opened."""
    index = ZoneIndex.with_rules()
    return reconcile(Q(source=AlertSource.PHOTO), list(_alerts(index)) if index.zones else [])


def _alerts(index: ZoneIndex) -> Iterator[Alert]:
    located = Image.objects.exclude(latitude=None).exclude(longitude=None)
    images = located.only("latitude", "longitude", "taken_at").iterator(IMAGES_A_QUERY)
    for chunk in batches(images, IMAGES_A_QUERY):
        places = index.zones_at([(image.longitude, image.latitude) for image in chunk])
        inside = {image: zones for image, zones in zip(chunk, places, strict=True) if zones}
        for image, source, by_type in _type_probabilities(list(inside), index.tree):
            for zone in inside[image]:
                rules = index.in_force(zone, image.taken_at.date() if image.taken_at else None)
                if violation := _violation(rules, by_type, index.tree):
                    rule, label, probability = violation
                    yield forbidden_alert(
                        f"photo:{image.id}",
                        f"{label} photographed",
                        index.zones[zone],
                        rule,
                        {"type": label, "type_source": source, "type_confidence": probability},
                        source=AlertSource.PHOTO,
                        image=image,
                        longitude=image.longitude,
                        latitude=image.latitude,
                        happened_at=image.taken_at,
                    )


def _type_probabilities(
    images: list[Image], tree: TypeTree
) -> Iterator[tuple[Image, str, Probabilities]]:
    """People's consensus where there is one, and else the classifier's prediction."""
    agreed = defaultdict(list)
    ids = [image.id for image in images]
    tags = ConsensusTag.objects.filter(sighting__in=ids)
    for image_id, type_id, confidence in tags.values_list("sighting", "type", "confidence"):
        agreed[image_id].append((type_id, confidence))
    predicted = dict(QueueEntry.objects.filter(pk__in=ids).values_list("sighting", "prediction"))
    for image in images:
        pairs = agreed.get(image.id) or predicted.get(image.id) or []
        by_type = {
            tree.slugs[tree.position_of_id[type_id]]: p
            for type_id, p in pairs
            if type_id in tree.position_of_id
        }
        yield image, "consensus" if image.id in agreed else "classifier", by_type


def _violation(
    rules: list[Rule], by_type: Probabilities, tree: TypeTree
) -> tuple[Rule, str, float] | None:
    """The first rule whose types are likely enough together, with the best label for the ship."""
    for rule in rules:
        covered = {
            slug: p
            for slug, p in by_type.items()
            if rule.type is None or rule.type.slug in tree.path(slug)
        }
        if (probability := min(sum(covered.values()), 1)) >= LEAST_PROBABILITY:
            likeliest = max(covered, key=covered.__getitem__)
            if covered[likeliest] >= LEAST_PROBABILITY:
                return rule, tree[likeliest].label, covered[likeliest]
            return rule, rule.type.label if rule.type else "Vessel", round(probability, 3)
    return None
