"""Accounts and jobs."""

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models import Q, Value
from django.db.models.functions import Lower
from django.utils import timezone


class Role(models.TextChoices):
    """Each role may do everything that those before it may."""

    ANNOTATOR = "annotator"
    ANALYST = "analyst"
    ADMIN = "admin"


RANKS = {role: rank for rank, role in enumerate(Role.values)}


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        # As the unique constraint compares. To PostgreSQL's `iexact`, a dotless i is an i.
        return self.alias(folded=Lower("username")).get(folded=Lower(Value(username)))


class User(AbstractBaseUser):
    username = models.CharField(
        "name", max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    role = models.CharField(max_length=10, choices=Role, default=Role.ANNOTATOR)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = UserManager()
    USERNAME_FIELD = "username"

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("username"),
                name="one_user_a_name",
                violation_error_message="That name is taken.",
            )
        ]

    def has_role(self, role: str) -> bool:
        return self.is_active and RANKS[self.role] >= RANKS[role]

    @property
    def is_analyst(self) -> bool:
        return self.has_role(Role.ANALYST)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)


class Token(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)  # Lets its owner tell one token from another.
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.label} …{self.ending}".strip()


class Invitation(models.Model):
    """A secret link that creates accounts of a role, or sets the password of one user."""

    digest = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=10, choices=Role)
    user = models.ForeignKey(User, models.CASCADE, null=True)
    is_first_admin = models.BooleanField(default=False)
    uses_left = models.PositiveIntegerField(default=1)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation as {self.role}"


class FailedLogin(models.Model):
    username = models.CharField(max_length=150)
    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.username} from {self.address}"


class LastSubmission(models.Model):
    """The form that a user sent last, by which a repeat of it is known."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True)
    digest = models.CharField(max_length=64, blank=True)
    at = models.DateTimeField(default=timezone.now)
    redirected_to = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Last form of {self.user}"


class Contact(models.Model):
    """How Wikimedia can reach whoever runs this installation. It has one row at most."""

    text = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.text


class JobStatus(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (JobStatus.WAITING, JobStatus.RUNNING)


class Job(models.Model):
    name = models.CharField(max_length=50)
    args = models.JSONField(default=dict)
    user = models.ForeignKey(User, models.SET_NULL, null=True)
    status = models.CharField(max_length=10, choices=JobStatus, default=JobStatus.WAITING)
    # A digest of name and arguments until the job first starts, so that twins are not added.
    key = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001
    # Jobs of one lane run one at a time.
    lane = models.CharField(max_length=64)
    run_after = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    lease = models.UUIDField(null=True)
    lease_ends_at = models.DateTimeField(null=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    note = models.TextField(blank=True)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    is_input_gone = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["status", "run_after"])]
        constraints = [
            models.UniqueConstraint(
                fields=["lane"], condition=Q(status="running"), name="one_running_job_a_lane"
            )
        ]

    def __str__(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def is_finished(self) -> bool:
        """Whether the job has ended, and its result is therefore final."""
        return self.status not in UNFINISHED and not self.is_stopping

    @property
    def is_stopping(self) -> bool:
        """Whether the job is cancelled, but its worker has yet to say how far it came."""
        is_held = self.lease and self.lease_ends_at and self.lease_ends_at > timezone.now()
        return self.status == JobStatus.CANCELLED and bool(is_held)

    @property
    def can_be_retried(self) -> bool:
        return self.is_finished and self.status != JobStatus.DONE and not self.is_input_gone

    @property
    def counts(self) -> dict[str, int]:
        """The whole numbers of the result, which pages show."""
        return {k.replace("_", " "): v for k, v in self.result.items() if type(v) is int}

    @property
    def summary(self) -> str:
        """The counts as one line."""
        return ", ".join(f"{name}: {count:,}" for name, count in self.counts.items()).capitalize()
