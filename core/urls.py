from django.contrib.auth.views import LogoutView
from django.urls import path

from core.pages import account, jobs, signing_in, users

urlpatterns = [
    path("login/", signing_in.Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("join/<str:secret>/", signing_in.join, name="join"),
    path("account/", account.account, name="account"),
    path("account/password/", signing_in.ChangePassword.as_view(), name="password"),
    path("account/tokens/<int:token_id>/revoke/", account.revoke_token, name="revoke-token"),
    path("users/", users.list_users, name="users"),
    path("users/<int:user_id>/", users.change_user, name="change-user"),
    path("users/<int:user_id>/password-link/", users.password_link, name="password-link"),
    path("users/invitations/", users.invite, name="invite"),
    path(
        "users/invitations/<int:invitation_id>/withdraw/",
        users.withdraw_invitation,
        name="withdraw-invitation",
    ),
    path("jobs/", jobs.jobs, name="jobs"),
    path("jobs/<int:job_id>/", jobs.job, name="job"),
]
