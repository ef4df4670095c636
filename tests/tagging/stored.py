from tagging.models import ConsensusTag


def consensus_tags(image_ids):
    """The stored slugs by image id, likeliest first. Images without any are left out."""
    tags = {}
    stored = ConsensusTag.objects.filter(sighting__in=image_ids).exclude(type=None).order_by("rank")
    for image_id, slug in stored.values_list("sighting", "type__slug"):
        tags.setdefault(image_id, []).append(slug)
    return tags
