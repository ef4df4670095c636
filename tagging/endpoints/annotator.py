"""The annotator's endpoints: leases, votes and examples."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from core.accounts.access import signed_in
from core.models import Role
from core.web.api import validated
from kb.images.hints import without_hints
from kb.models import BOX_IDS_AFTER, Image, ShipType
from tagging import casting
from tagging.lookups import examples, votes_of
from tagging.models import Verdict, Vote
from tagging.queue import leases

LARGEST_KEY = 2**63 - 1
MOST_AT_ONCE = 60
MOST_TAGS = 20


def type_field(**options: Any) -> serializers.SlugRelatedField[ShipType]:
    return serializers.SlugRelatedField("slug", queryset=ShipType.objects.all(), **options)


def key_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=LARGEST_KEY, **options)


def whole_photo(image_id: int) -> int:
    """The id of the image's whole-photo sighting. A box's id is no image's."""
    if image_id > BOX_IDS_AFTER:
        raise Http404(f"No image has the id {image_id}.")
    return image_id


class NextSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(min_value=1, max_value=MOST_AT_ONCE, default=1)
    resume = serializers.BooleanField(
        default=False, help_text="Begin with the images that the caller still holds."
    )


class GridSerializer(serializers.Serializer[Any]):
    type = type_field()
    count = serializers.IntegerField(min_value=1, max_value=MOST_AT_ONCE, default=24)


class ReleaseSerializer(serializers.Serializer[Any]):
    images = serializers.ListField(child=key_field(), max_length=leases.MOST_HELD)


class SuggestionSerializer(serializers.Serializer[Any]):
    slug = serializers.SlugField()
    label = serializers.CharField()  # type: ignore[assignment]
    confidence = serializers.FloatField()


class ExampleSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    image_url = serializers.CharField()
    thumbnail_url = serializers.CharField()

    def to_representation(self, instance: Image) -> dict[str, Any]:
        user = signed_in(self.context["request"])
        return without_hints(super().to_representation(instance), user)


class LeasedImageSerializer(ExampleSerializer):
    suggestions = SuggestionSerializer(many=True)
    terms = serializers.ListField(
        child=serializers.CharField(), help_text="Keywords of similar images, which name no type."
    )
    blind = serializers.BooleanField(help_text="The suggestions are held back on purpose.")


class ExamplesSerializer(serializers.Serializer[Any]):
    results = ExampleSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class LeasesSerializer(serializers.Serializer[Any]):
    results = LeasedImageSerializer(many=True)
    next = serializers.CharField(allow_null=True)
    state = serializers.ChoiceField(
        [state.value for state in leases.State],
        help_text="Why there are no results: only `finished` and `empty` are final.",
    )


class SequenceSerializer(serializers.Serializer[Any]):
    sequence = key_field(
        required=False, allow_null=True, help_text="The vote is ignored if the stored one is later."
    )


class CastSerializer(SequenceSerializer):
    image = key_field()
    tags = serializers.ListField(
        child=serializers.CharField(max_length=80), max_length=MOST_TAGS, required=False
    )
    terms = serializers.ListField(
        child=serializers.CharField(max_length=80),
        max_length=MOST_TAGS,
        required=False,
        help_text="Words for a type that the tagset lacks. With `not-a-ship`: what it is.",
    )
    verdict = serializers.ChoiceField(
        [Verdict.SKIP.value, Verdict.NOT_A_SHIP.value], required=False, allow_null=True
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        proposes = attrs.get("terms") and attrs.get("verdict") != Verdict.NOT_A_SHIP
        if bool(attrs.get("verdict")) == bool(attrs.get("tags") or proposes):
            raise serializers.ValidationError("Give either tags or a verdict.")
        return attrs | {"verdict": attrs.get("verdict") or Verdict.TAGS}


class ReceiptSerializer(serializers.Serializer[Any]):
    image = serializers.IntegerField()
    verdict = serializers.CharField()
    tags = serializers.ListField(child=serializers.SlugField())
    sequence = serializers.IntegerField()
    accepted = serializers.BooleanField(help_text="False if the later vote given here stands.")


class VoteSerializer(serializers.Serializer[Vote]):
    image = serializers.IntegerField(source="sighting_id")
    name = serializers.CharField(source="sighting.image.name")
    verdict = serializers.CharField()
    tags = type_field(source="types", many=True)
    terms = serializers.ListField(source="terms.all", child=serializers.CharField())
    sequence = serializers.IntegerField()
    cast_at = serializers.DateTimeField()

    def to_representation(self, instance: Vote) -> dict[str, Any]:
        user = signed_in(self.context["request"])
        return without_hints(super().to_representation(instance), user, "image")


class AnnotatorView(APIView):
    role = Role.ANNOTATOR

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        # A tab left open must not hand its waiting votes to whoever signs in next.
        if request.META.get("HTTP_X_ANNOTATOR") not in (None, str(request.user.pk)):
            raise exceptions.PermissionDenied("Somebody else is signed in now.")


class LeasingView(AnnotatorView):
    def answer(self, leased: dict[str, Any]) -> Response:
        user = signed_in(self.request)
        return Response(leased | {"results": [without_hints(i, user) for i in leased["results"]]})


class Next(LeasingView):
    @extend_schema(request=NextSerializer, responses=LeasesSerializer)
    def post(self, request: Request) -> Response:
        """Lease the images whose votes would teach most, for ten minutes."""
        options = validated(NextSerializer, request.data) if request.data else {}
        return self.answer(leases.lease_next(signed_in(request), **options))


class Grid(LeasingView):
    @extend_schema(request=GridSerializer, responses=LeasesSerializer)
    def post(self, request: Request) -> Response:
        """Lease similar images that the model takes for one type. The caller's last grid ends."""
        options = validated(GridSerializer, request.data)
        return self.answer(
            leases.lease_grid(signed_in(request), options["type"].id, options["count"])
        )


class Release(AnnotatorView):
    @extend_schema(request=ReleaseSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Hand leased images back without a vote."""
        leases.release(signed_in(request), validated(ReleaseSerializer, request.data)["images"])
        return Response(status=204)


class Votes(AnnotatorView, generics.ListAPIView[Vote]):
    """The caller's votes, newest first."""

    queryset = Vote.objects.none()
    serializer_class = VoteSerializer
    ordering = "-id"

    def get_queryset(self) -> QuerySet[Vote]:
        return votes_of(signed_in(self.request))

    @extend_schema(request=CastSerializer, responses=ReceiptSerializer)
    def post(self, request: Request) -> Response:
        """Cast a vote, or replace the caller's vote on that image. No lease is needed."""
        vote = validated(CastSerializer, request.data)
        receipt = vars(casting.cast(signed_in(request), whole_photo(vote.pop("image")), **vote))
        return Response({"image": receipt.pop("sighting"), **receipt})


class OneVote(AnnotatorView):
    @extend_schema(responses=VoteSerializer)
    def get(self, request: Request, image_id: int) -> Response:
        """The caller's vote on an image."""
        image = get_object_or_404(Image, id=image_id)
        vote = get_object_or_404(votes_of(signed_in(request)), sighting=image.id)
        return Response(VoteSerializer(vote, context={"request": request}).data)

    @extend_schema(parameters=[OpenApiParameter("sequence", int)], responses={204: None})
    def delete(self, request: Request, image_id: int) -> Response:
        """Withdraw the caller's vote on an image."""
        order = validated(SequenceSerializer, request.query_params)
        casting.withdraw(signed_in(request), whole_photo(image_id), **order)
        return Response(status=204)


class ExampleImages(AnnotatorView):
    @extend_schema(responses=ExamplesSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """A few undisputed photos of a type."""
        images = examples(get_object_or_404(ShipType, slug=slug))
        shown = ExampleSerializer(images, many=True, context={"request": request})
        return Response({"results": shown.data, "next": None})
