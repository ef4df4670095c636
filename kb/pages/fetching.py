"""Ask for the operator's contact, and start to fetch the articles."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from core import contact
from core.accounts.access import role_required, signed_in
from core.errors import InputError
from core.models import Role
from core.outbound import require_online
from kb.wikimedia.fetching import start_fetch


class ContactForm(forms.Form):
    contact = forms.CharField(
        label="Your e-mail address or website",
        max_length=contact.CHARACTERS,
        required=False,
        initial=contact.current,
        show_hidden_initial=True,
        help_text=f"{contact.WHY} It is remembered, and sent only with these requests.",
    )

    def clean_contact(self) -> str | None:
        """None if it was left as shown, so that a stale page does not undo a newer contact."""
        if not self.has_changed():
            return None
        try:
            return contact.checked(self.cleaned_data["contact"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


@role_required(Role.ADMIN)
def fetch_articles(request: HttpRequest) -> HttpResponse:
    require_online()
    form = ContactForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "kb/fetch_articles.html", {"form": form})
    if "contact" not in request.POST and not contact.current():  # The button on the Types page.
        return redirect("fetch-articles")
    job = start_fetch("fetch_articles", signed_in(request), form.cleaned_data["contact"])
    return redirect("job", job.id)
